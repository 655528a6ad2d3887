"""A loop like those that train a model: a loader thread, an unseeded generator, a log, and a file that is replaced."""

import ctypes
import json
import os
import queue
import random
import subprocess
import sys
import threading
import time

cuda = ctypes.CDLL("libcuda.so.1")
steps = int(sys.argv[1])
batches: "queue.Queue[bytes]" = queue.Queue(2)


def call(name: str, *arguments: object) -> None:
    assert getattr(cuda, name)(*arguments) == 0, name


def load() -> None:
    for _ in range(steps):
        batches.put(random.randbytes(4096))


context, memory = ctypes.c_void_p(), ctypes.c_void_p()
call("cuInit", 0)
call("cuCtxCreate_v2", ctypes.byref(context), 0, 0)
call("cuMemAlloc_v2", ctypes.byref(memory), ctypes.c_size_t(4096))
loader = threading.Thread(target=load)
loader.start()
os.mkdir("results")
process, last = os.getpid(), time.monotonic()
with open("results/loss.csv", "w", buffering=1) as log:
    for step in range(steps):
        batch, returned = batches.get(timeout=600), ctypes.create_string_buffer(4096)
        call("cuMemcpyHtoD_v2", memory, batch, ctypes.c_size_t(4096))
        time.sleep(0.02)
        call("cuMemcpyDtoH_v2", returned, memory, ctypes.c_size_t(4096))
        assert returned.raw == batch and os.getpid() == process and time.monotonic() >= last + 0.02
        last = time.monotonic()
        log.write(subprocess.check_output(["echo", str(step)], text=True))
        with open("model.tmp", "w") as model:
            json.dump({"step": step}, model)
        os.replace("model.tmp", "model.json")
        print("step", step, flush=True)
loader.join()
print("PASS")
