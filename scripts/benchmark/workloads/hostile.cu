// Makes a workload that is hard to sample, from a seed. Usage: hostile SEED
//
// The seed's remainder by 8 picks the kind of trouble. The rest of it picks the kernels, their sizes, and what makes
// some of the work slow. Most of those causes lie in the data, and leave the instruction counts as they were.
// It suits a GPU of 4 cores and 256 KiB of L2. Its results mean nothing, so it checks none.
#define NAME "hostile"
#include "common.h"

constexpr unsigned kWords = 1 << 20, kThreads = 256, kStreams = 3;

// What the threads of a block do.
struct Knobs {
  int trips = 0;
  unsigned stride = 1;          // words between the loads of neighbouring threads
  unsigned reach = 1 << 14;     // words over which loads range
  unsigned bankStride = 1;      // words between their accesses to shared memory
  unsigned bins = 1 << 12;      // words over which atomics range
  int stragglerTrips = 0;       // more, for one thread of the block
};

enum Part { kLoads = 1, kShared = 2, kAtomics = 4, kRoots = 8, kStores = 16 };

// Each block finds its knobs in memory, so no argument of the launch gives them away.
template <int kParts>
__global__ void work(const Knobs *table, int blocksPerEntry, const unsigned *in, unsigned *out, unsigned *counts) {
  __shared__ unsigned tile[1024];
  const Knobs k = table[blockIdx.x / blocksPerEntry];
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  if (kParts & kShared) {
    for (int i = threadIdx.x; i < 1024; i += blockDim.x) tile[i] = i;
    __syncthreads();
  }
  unsigned sum = id;
  const int trips = k.trips + (threadIdx.x == 37 ? k.stragglerTrips : 0);
#pragma unroll 1
  for (int i = 0; i < trips; i++) {
    if (kParts & kLoads) sum += in[(id + i * 4096u) * k.stride % k.reach];
    if (kParts & kShared) sum += tile[(threadIdx.x * k.bankStride + i) % 1024];
    if ((kParts & kAtomics) && i % 4 == 0) atomicAdd(&counts[(id + i * 64) % k.bins], 1);
    if (kParts & kRoots) sum += (unsigned)sqrtf(sum);
    sum = sum * 1664525 + 1013904223;
    sum ^= sum >> 7;
  }
  if ((kParts & kStores) || sum == 1) out[id % kWords] = sum;
}

using Kernel = void (*)(const Knobs *, int, const unsigned *, unsigned *, unsigned *);
struct Variant {
  Kernel kernel;
  int parts;
};
#define VARIANT(parts) Variant{work<(parts)>, (parts)}
const Variant kVariants[] = {VARIANT(kLoads), VARIANT(kLoads | kStores), VARIANT(kShared | kStores), VARIANT(kAtomics),
                             VARIANT(kLoads | kShared), VARIANT(kLoads | kAtomics | kStores), VARIANT(kRoots | kStores)};

enum Cause { kTrips, kStraggler, kScatter, kReach, kBanks, kContention, kCauses };

struct Launch {
  Variant variant;
  int blocks, blocksPerEntry, stream;
  std::vector<Knobs> table;
};

struct Generator {
  Rng rng;
  std::vector<Launch> launches;

  int between(int low, int high) { return low + rng.below(high - low + 1); }

  Launch usual() {
    Launch l{kVariants[rng.below(std::size(kVariants))], between(6, 40), 1 << 30, 0, {Knobs{}}};
    l.table[0].trips = std::max(between(80, 200) / l.blocks, 2);
    l.table[0].reach = 1 << between(12, 16);
    return l;
  }

  Cause causeFor(const Launch &l) {
    const int needs[kCauses] = {~0, ~0, kLoads, kLoads, kShared, kAtomics};
    for (;;) {
      const Cause cause = (Cause)rng.below(kCauses);
      if (l.variant.parts & needs[cause]) return cause;
    }
  }

  // Turns one knob, by a severity from 0 to 1.
  static void worsen(Knobs &k, Cause cause, float severity) {
    switch (cause) {
      case kTrips: k.trips *= 1 + 7 * severity; break;
      case kStraggler: k.stragglerTrips = k.trips * 40 * severity; break;
      case kScatter: k.stride = powf(33, severity); break;
      case kReach: k.reach *= powf(kWords / k.reach, severity), k.stride = 5; break;
      case kBanks: k.bankStride = 1 << (int)(5.99f * severity); break;
      default: k.bins = powf(k.bins, 1 - severity); break;
    }
  }

  // Repeats a few kernels in turn. The last of them gets the severity that a function of the step and the steps gives.
  template <class Severity> void iterate(Severity severity) {
    std::vector<Launch> round(between(1, 3));
    for (Launch &l : round) l = usual();
    const Cause cause = causeFor(round.back());
    const int steps = between(120, 240) / round.size();
    for (int step = 0; step < steps; step++) {
      launches.insert(launches.end(), round.begin(), round.end());
      const float now = severity(step, steps);
      if (now > 0) worsen(launches.back().table[0], cause, now);
    }
  }

  void rareLaunches() {
    const float chance = rng.uniform(0.01f, 0.06f), severity = rng.uniform(0.6f, 1);
    iterate([&](int, int) { return rng.uniform(0, 1) < chance ? severity : 0; });
  }

  void drift() {
    const float from = rng.uniform(0, 0.7f), to = rng.uniform(0, 0.7f);
    iterate([&](int step, int steps) { return from + (to - from) * step / steps; });
  }

  void phases() {
    float severity = 0;
    iterate([&](int, int steps) {
      if (rng.below(steps) < 5) severity = rng.below(2) ? 0 : rng.uniform(0, 0.9f);
      return severity;
    });
  }

  void dataDependent() {
    const float most = rng.uniform(0.3f, 0.9f);
    iterate([&](int, int) { return most * powf(rng.uniform(0, 1), 3); });
  }

  // A few blocks of each launch have far more work than the others.
  void skew() {
    iterate([](int, int) { return 0; });
    const float power = rng.uniform(6, 40);
    for (Launch &l : launches) {
      l.blocksPerEntry = 1;
      l.table.resize(l.blocks, l.table[0]);
      for (Knobs &k : l.table) worsen(k, kTrips, powf(rng.uniform(0, 1), power));
    }
  }

  // Bursts of launches go to several streams. A launch in the default stream ends each burst.
  void streams() {
    rareLaunches();
    const int burst = between(3, 7);
    for (size_t i = 0; i < launches.size(); i++) launches[i].stream = i % burst == 0 ? 0 : 1 + rng.below(kStreams);
  }

  // One launch, whose parts get the severity that a function of their place gives.
  template <class Severity> void hugeLaunch(Severity severity) {
    const int entries = 200;
    Launch l = usual();
    l.blocksPerEntry = between(6, 24);
    l.blocks = entries * l.blocksPerEntry;
    l.table[0].trips = between(120, 200) / l.blocksPerEntry;
    l.table.resize(entries, l.table[0]);
    const Cause cause = causeFor(l);
    for (int i = 0; i < entries; i++) {
      const float here = severity((float)i / entries);
      if (here > 0) worsen(l.table[i], cause, here);
    }
    launches.push_back(l);
  }

  void rarePhaseInALaunch() {
    const float start = rng.uniform(0, 0.95f), length = rng.uniform(0.01f, 0.08f), severity = rng.uniform(0.6f, 1);
    hugeLaunch([&](float at) { return at >= start && at < start + length ? severity : 0; });
  }

  void driftInALaunch() {
    const float from = rng.uniform(0, 0.6f), to = rng.uniform(0, 0.6f);
    hugeLaunch([&](float at) { return from + (to - from) * at; });
  }
};

int main(int argc, char **argv) {
  const int seed = intArg(argc, argv, 1, 0, 0);
  Generator g;
  g.rng.state = seed * 0x9e3779b97f4a7c15ull;
  g.rng.next();
  // The benchmark names the kinds in this order.
  void (Generator::*const kinds[])() = {&Generator::rareLaunches, &Generator::drift, &Generator::phases, &Generator::dataDependent,
                                        &Generator::skew, &Generator::streams, &Generator::rarePhaseInALaunch, &Generator::driftInALaunch};
  (g.*kinds[seed % std::size(kinds)])();

  std::vector<Knobs> tables;
  for (const Launch &l : g.launches) tables.insert(tables.end(), l.table.begin(), l.table.end());
  unsigned *in = deviceArray<unsigned>(kWords), *out = deviceArray<unsigned>((kStreams + 1) * kWords), *counts = deviceArray<unsigned>(1 << 12);
  const Knobs *table = upload(tables);
  cudaStream_t streams[kStreams + 1] = {};
  for (unsigned i = 1; i <= kStreams; i++) CHECK(cudaStreamCreate(&streams[i]));
  for (const Launch &l : g.launches) {
    l.variant.kernel<<<l.blocks, kThreads, 0, streams[l.stream]>>>(table, l.blocksPerEntry, in, out + l.stream * kWords, counts);
    table += l.table.size();
  }
  CHECK(cudaDeviceSynchronize());
}
