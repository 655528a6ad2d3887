#!/usr/bin/env bash
# How ../runs and ../finished were made, by the warpsim of this release. It is never run again for this one.
set -euo pipefail
# A run directory keeps the paths of its program, so they are given in a form that holds wherever the sources are.
export PWD=/proc/self/cwd

# finish NAME: keeps the statistics with which the release itself ends a stopped run.
finish() {
  cp -r "runs/$1" copy
  until warpsim resume copy; do [[ $? == 75 ]]; done
  mv copy/stats.json "finished/$1.json"
  rm -r copy
}

# stop NAME POINT ARGUMENT...
stop() {
  warpsim run --out "runs/$1" --gpu small.toml --threads 1 --stop-at "$2" "${@:3}" || [[ $? == 75 ]]
  finish "$1"
}

mkdir runs finished
warpsim gpus v100 --set name=small --set compute_capability=80 --set core.count=2 --set core.max_threads=512 --set core.max_blocks=2 \
  --set dram.channels=1 --set dram.size=64MiB --set l2.size=8KiB --set launch.concurrent_kernels=2 --set launch.latency=10 >small.toml
warpsim dropin lib
cc live.c -o live -Llib -l:libcuda.so.1
cc textures.c -o textures -Llib -l:libcudart.so.12
warpsim run --out recorded --gpu small.toml --mode functional -- ./textures </dev/null

for mode in functional timing; do
  stop "recursion-$mode" kernel=2,insn=6000 --mode $mode recursion.toml
  stop "heap-$mode" kernel=2,insn=6000 --mode $mode heap.toml
  stop "launches-$mode" kernel=3,insn=3000 --checkpoint-at kernel=1,insn=12000 --mode $mode launches.toml
  stop "mbarrier-$mode" kernel=2,insn=8000 --mode $mode mbarrier.toml
  stop "textures-$mode" kernel=2,insn=6000 --mode $mode recorded
done
echo 25 >factor
stop live kernel=2,insn=6000 -- ./live <factor

warpsim sample --out runs/sampled --gpu small.toml --threads 1 --error 5% long.toml

# The next two are stopped by a signal as soon as they have got far enough.
warpsim sample --out runs/sampled-stopped --gpu small.toml --threads 1 --error 5% long.toml &
until grep -qs timed_thread_insts runs/sampled-stopped/sample.cbor; do :; done
kill $!
wait $! || [[ $? == 75 ]]

warpsim batch study.toml --out runs/batch --jobs 1 &
until compgen -G 'runs/batch/cells/short*16*/checkpoints/*.cbor'; do :; done
kill $!
wait $! || [[ $? == 75 ]]

# The batch's copy of warpsim is too large to keep.
rm -r lib live textures recorded factor runs/batch/{warpsim,locks}
find runs \( -name lock -o -name task.log \) -delete
mv runs finished ..
