package sim_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/sim"
)

const hopperHeader = ".version 8.4\n.target sm_90a\n.address_size 64\n"

// hopperKernel is kernelOf for sm_90a, with clusters of a size unless that is empty.
func hopperKernel(cluster, body string, declarations ...string) string {
	text := strings.Replace(kernelOf(body, declarations...), header, hopperHeader, 1)
	if cluster != "" {
		text = strings.Replace(text, "buffer) {", "buffer) .reqnctapercluster "+cluster+" {", 1)
	}
	return text
}

// smallHopper is an h100 with two groups of four cores.
func smallHopper(overrides ...string) *sim.Config {
	small := []string{"core.count=8", "cluster.groups=2", "dram.channels=2", "l2.size=256KiB", "dram.size=64MiB", "launch.latency=10"}
	return must(runner.GPU("h100", append(small, overrides...)))
}

func hopperEngines() map[string]sim.Options {
	return map[string]sim.Options{"portable": {Threads: 1, Portable: true}, "threads": {Threads: 4}, "timing": timing(), "timing on threads": {Timed: true, Threads: 4}}
}

// expectOnHopper is expectWords on a GPU that has clusters. Checkpoints must not change the statistics either.
func expectOnHopper(t *testing.T, ptx string, blocks, threads int, want func(id uint32) uint32) {
	t.Helper()
	for name, o := range hopperEngines() {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, smallHopper(), o, ptx, 4*blocks*threads).launch(blocks, threads)
			whole := r.finish()
			r.expect(want)
			parts := newRig(t, smallHopper(), o, ptx, 4*blocks*threads).launch(blocks, threads)
			pieces := parts.finishInPieces(whole[0].ThreadInsts/11 + 1)
			parts.expect(want)
			if a, b := must(json.Marshal(whole)), must(json.Marshal(pieces)); !bytes.Equal(a, b) {
				t.Errorf("whole:\n%s\nin pieces:\n%s", a, b)
			}
		})
	}
}

const clusterSync = "barrier.cluster.arrive; barrier.cluster.wait;\n"

func TestBlocksKnowTheirPlacesInClusters(t *testing.T) {
	t.Parallel()
	ptx := hopperKernel("", `
	mov.u32 r0, %ctaid.y; mad.lo.u32 r0, r0, 6, block; mad.wide.u32 mine, r0, 4, data;
	mov.u32 r0, %cluster_ctarank;
	mov.u32 r1, %cluster_ctaid.x; mad.lo.u32 r0, r0, 10, r1;
	mov.u32 r1, %cluster_ctaid.y; mad.lo.u32 r0, r0, 10, r1;
	mov.u32 r1, %clusterid.x; mad.lo.u32 r0, r0, 10, r1;
	mov.u32 r1, %clusterid.y; mad.lo.u32 r0, r0, 10, r1;
	mov.u32 r1, %nclusterid.x; mad.lo.u32 r0, r0, 10, r1;
	mov.u32 r1, %cluster_nctarank; mad.lo.u32 r0, r0, 10, r1;
	mov.pred p0, %is_explicit_cluster;
	@p0 st.u32 [mine], r0;`)
	for _, o := range hopperEngines() {
		r := newRig(t, smallHopper(), o, ptx, 4*6*4)
		l := r.launchOf(6, 1)
		l.Grid[1] = 4
		l.Cluster = [3]uint32{3, 2, 1}
		must(r.Launch(l))
		r.finish()
		r.expect(func(id uint32) uint32 {
			x, y := id%6, id/6
			return (x%3+y%2*3)*1_000_000 + x%3*100_000 + y%2*10_000 + x/3*1000 + y/2*100 + 26
		})
	}
}

func TestBlocksReadAndWriteEachOthersSharedMemory(t *testing.T) {
	t.Parallel()
	// Each block stores its ids in the next, and then reads, by a generic address, what the one before that has been given.
	expectOnHopper(t, hopperKernel("4", clusterSync+`
	mov.u32 r0, cells[tid]; mov.u32 r1, %cluster_ctarank;
	add.u32 r2, r1, 1; and.b32 r2, r2, 3; mapa.shared::cluster.u32 r3, r0, r2;
	st.shared::cluster.u32 [r3], id;
	getctarank.shared::cluster.u32 r4, r3;`+clusterSync+`
	cvt.u64.u32 d0, r0; cvta.shared.u64 d0, d0; xor.b32 r2, r1, 2; mapa.u64 d0, d0, r2;
	ld.u32 r5, [d0]; mad.lo.u32 r5, r5, 4, r4; st.u32 [mine], r5;`+clusterSync, ".shared .u32 cells[64];"),
		80, 64, func(id uint32) uint32 { return (id/256*256+(id+64)%256)*4 + (id/64+1)%4 })
}

func TestAtomicsReachAnotherBlock(t *testing.T) {
	t.Parallel()
	expectOnHopper(t, hopperKernel("2", `
	st.shared.u32 [sum], 0;`+clusterSync+`
	mapa.shared::cluster.u32 r0, sum, 0; red.relaxed.cluster.shared::cluster.add.u32 [r0], tid;`+clusterSync+`
	ld.shared::cluster.u32 r1, [r0]; st.u32 [mine], r1;`+clusterSync, ".shared .u32 sum;"),
		6, 96, func(uint32) uint32 { return 95 * 96 })
}

func TestTheClusterBarrierDoesNotWaitForThoseThatHaveExited(t *testing.T) {
	t.Parallel()
	expectOnHopper(t, hopperKernel("3", `
	st.u32 [mine], 1;
	mov.u32 r0, %cluster_ctarank; mul.lo.u32 r0, r0, 40; setp.ge.u32 p0, tid, r0; @p0 exit;`+clusterSync+clusterSync+`
	st.u32 [mine], 2;`),
		6, 64, func(id uint32) uint32 {
			if id%64 < id/64%3*40 {
				return 2
			}
			return 1
		})
}

func TestBlocksPassATokenThroughMbarriers(t *testing.T) {
	t.Parallel()
	// A counter goes round the cluster 300 times by st.async, which is more waits than a round of the functional engine allows.
	expectOnHopper(t, hopperKernel("3", `
	mbarrier.init.shared.b64 [ready], 1;`+clusterSync+`
	mov.u32 r0, %cluster_ctarank; add.u32 r1, r0, 1; rem.u32 r1, r1, 3;
	mapa.shared::cluster.u32 r2, token, r1; mapa.shared::cluster.u32 r3, ready, r1;
	setp.eq.u32 p0, r0, 0; mov.u32 r4, 0; mov.u32 r6, 0;
	@p0 st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [r2], r6, [r3];
LAP:
	mbarrier.arrive.expect_tx.shared.b64 _, [ready], 4;
	and.b32 r5, r4, 1;
WAIT:
	mbarrier.try_wait.parity.acquire.cluster.shared.b64 p1, [ready], r5; @!p1 bra WAIT;
	ld.shared.u32 r6, [token]; add.u32 r6, r6, 1;
	add.u32 r4, r4, 1; setp.lt.u32 p2, r4, 300; not.pred p3, p0; or.pred p3, p3, p2;
	@p3 st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [r2], r6, [r3];
	@p2 bra LAP;
	st.u32 [mine], r6;`+clusterSync, ".shared .u64 ready; .shared .u32 token;"),
		6, 1, func(id uint32) uint32 { return 897 + (id+2)%3 + 1 })
}

func TestBulkCopiesMulticastAndReduce(t *testing.T) {
	t.Parallel()
	// Each block multicasts its words to the cluster, adds those of the other to them in shared memory, and adds that to its own.
	expectOnHopper(t, hopperKernel("2", `
	st.u32 [mine], id; fence.proxy.async;
	elect.sync _|p0, 0xffffffff;
	@p0 mbarrier.init.shared.b64 [ready], 1;`+clusterSync+`
	mov.u32 r0, %cluster_ctarank; mov.u32 r1, cells; mad.lo.u32 r2, r0, 128, r1; mov.b16 h0, 3;
	@p0 mbarrier.arrive.expect_tx.shared.b64 _, [ready], 256;
	@p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [r2], [mine], 128, [ready], h0;
LOADED:
	mbarrier.try_wait.parity.shared.b64 p1, [ready], 0; @!p1 bra LOADED;`+clusterSync+`
	xor.b32 r3, r0, 1; mad.lo.u32 r4, r3, 128, r1; mapa.shared::cluster.u32 r4, r4, r3; mapa.shared::cluster.u32 r5, ready, r3;
	xor.b32 r6, r0, 1; mad.lo.u32 r6, r6, 128, r1;
	@p0 mbarrier.arrive.expect_tx.shared.b64 _, [ready], 128;
	@p0 cp.reduce.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes.add.u32 [r4], [r6], 128, [r5];
ADDED:
	mbarrier.try_wait.parity.shared.b64 p1, [ready], 1; @!p1 bra ADDED;
	@p0 cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [mine], [r2], 128;
	cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;`+clusterSync, ".shared .u64 ready; .shared .align 16 .u32 cells[64];"),
		8, 32, func(id uint32) uint32 { return 3 * id })
}

func TestClusterFaultsSayWhatIsWrong(t *testing.T) {
	t.Parallel()
	const copyIn = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
	for body, want := range map[string]string{
		"mapa.shared::cluster.u32 r0, cells, 2; ld.shared::cluster.u32 r0, [r0];":         "in no block of the cluster, which has 2",
		"setp.lt.u32 p0, id, 32; @p0 bar.sync 1, 96; " + clusterSync:                      "warp 0 of rank 1 waits on line 11 at the cluster's barrier",
		copyIn + "[cells], [data], 512, [ready];":                                         "outside the block's 256 bytes",
		"mov.u32 r0, 24; " + copyIn + "[cells], [data], r0, [ready];":                     "multiples of 16",
		"mapa.shared::cluster.u32 r0, cells, 1; " + copyIn + "[r0], [data], 16, [ready];": "its mbarrier in block 0",
		"cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [data, {r0}], [cells];":    "the tensor map is not valid",
		"wgmma.commit_group.sync.aligned;":                                                "its warpgroup's barrier, which 64 of 128",
	} {
		for name, o := range hopperEngines() {
			ptx := hopperKernel("2", body, ".shared .align 128 .u32 cells[8]; .shared .u64 ready;")
			err := newRig(t, smallHopper(), o, ptx, 1024).launch(2, 64).runTo()
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s, %s: got %v, want %q", body, name, err, want)
			}
		}
	}
}

func TestLaunchesInImpossibleClustersAreRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		required string
		cluster  uint32
		gpu      *sim.Config
		want     string
	}{
		{"", 5, smallHopper(), "not a whole number of clusters"},
		{"", 24, smallHopper(), "from 1 to 16 blocks"},
		{"2", 4, smallHopper(), "requires the cluster (2,1,1)"},
		{"", 12, smallHopper(), "no group of cores has room"},
		{"", 2, smallGPU(), "has none (cluster.groups)"},
	} {
		r := newRig(t, c.gpu, sim.Options{}, hopperKernel(c.required, ""), 4)
		l := r.launchOf(24, 1024)
		l.Cluster = [3]uint32{c.cluster, 1, 1}
		if _, err := r.Launch(l); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestClustersLieWithinGroupsOfCores(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallHopper(), sim.Options{}, hopperKernel("", ""), 4)
	// Each of the two groups has four cores, which hold two of these blocks each.
	for size, want := range map[uint32]int{1: 16, 3: 4, 5: 2, 8: 2, 9: 0} {
		l := r.launchOf(1, 1024)
		l.Cluster = [3]uint32{size, 1, 1}
		if got := must(r.ClustersAtOnce(l)); got != want {
			t.Errorf("%d clusters of %d fit, want %d", got, size, want)
		}
	}
}

func TestReadsOfCopiesThatNothingWaitedForAreReported(t *testing.T) {
	t.Parallel()
	const (
		start   = "setp.eq.u32 p0, tid, 0; @p0 mbarrier.init.shared.b64 [ready], 1; bar.sync 0;"
		small   = "cp.async.ca.shared.global [cells+16], [data], 4; cp.async.commit_group;"
		bulk    = "@p0 mbarrier.arrive.expect_tx.shared.b64 _, [ready], 32; @p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [cells], [data], 32, [ready];"
		wait    = "WAIT: mbarrier.try_wait.parity.shared.b64 p1, [ready], 0; @!p1 bra WAIT;"
		read    = "ld.shared.u32 r0, [cells+16];"
		product = "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {r0, r1}, {r2, r2, r2, r2}, 8, 0, 1, 1, 0;"
	)
	for body, races := range map[string]bool{
		small + read:                                                            true,
		small + "cp.async.wait_group 1;" + read:                                 true,
		small + "cp.async.wait_group 0;" + read:                                 false,
		small + "ld.shared.u32 r0, [cells+20];":                                 false,
		small + "@p0 cp.async.mbarrier.arrive.noinc.shared.b64 [ready];" + read: true,
		"@p0 " + small + "@p0 cp.async.mbarrier.arrive.noinc.shared.b64 [ready];" + wait + read: false,
		bulk + "bar.sync 0;" + read:                                      true,
		bulk + "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r0}, [cells];": true,
		bulk + product:               true,
		bulk + wait + read + product: false,
	} {
		var warnings []string
		o := sim.Options{FindRaces: true, Warn: func(message string) { warnings = append(warnings, message) }}
		newRig(t, smallHopper(), o, hopperKernel("", start+body, ".shared .align 128 .u32 cells[64]; .shared .u64 ready;"), 256).launch(1, 128).finish()
		if races != (len(warnings) == 1 && strings.Contains(warnings[0], "no thread has waited")) || !races && len(warnings) > 0 {
			t.Errorf("%s gives %q", body, warnings)
		}
	}
}
