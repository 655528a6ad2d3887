#!/usr/bin/env python3
"""Measures this machine's GPU, and writes a warpsim config of it to standard output.

Capacities come from the driver. Each latency and rate is then moved until a microbenchmark gives the same under warpsim
as on the card, so whatever else the microbenchmark includes cancels out. A few workloads, to which nothing is fitted,
show how good the result is. All other keys are those of the preset that is most like the card.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

Value = int | float | str | list[int]
Config = dict[str, Value]  # by dotted key, with sizes in bytes
Figures = dict[str, float]

PRESET_FROM_CAPABILITY = {0: "v100", 75: "rtx2060", 80: "a100", 86: "rtx3070", 90: "h100", 120: "rtx5090"}
MOST_ROUNDS = 6
LINE_BYTES = 128


@dataclass(frozen=True)
class Knob:
    """Keys that one microbenchmark decides. It follows them cycle for cycle or, if they are proportional, by their ratio."""

    probe: str
    keys: tuple[str, ...]
    proportional: bool = False
    whole: bool = True
    most: float = 1e5

    def moved(self, value: float, simulated: float, measured: float) -> int | float:
        wanted = min(value * measured / simulated if self.proportional else value + measured - simulated, self.most)
        if self.whole:
            return max(round(wanted), 1)
        return value if abs(wanted - value) < value / 200 else float(f"{wanted:.3g}")


def class_knobs(probe: str, *classes: str) -> list[Knob]:
    return [
        Knob(f"{probe}_latency", tuple(f"instructions.{name}.latency" for name in classes)),
        Knob(f"{probe}_interval", tuple(f"instructions.{name}.interval" for name in classes), proportional=True),
    ]


KNOBS = [
    Knob("shared_latency", ("shared.latency",)),
    Knob("l1_latency", ("l1.latency",)),
    Knob("l2_beyond_l1", ("l2.latency",)),
    Knob("dram_beyond_l2", ("dram.latency",)),
    *class_knobs("fp32", "fp32_fma", "fp32_add", "fp32_mul"),
    *class_knobs("fp64", "fp64_fma", "fp64_add", "fp64_mul"),
    *class_knobs("sfu", "approximate"),
    Knob("kernel_alone", ("launch.latency",)),
    Knob("kernel_in_stream", ("launch.stream_latency",)),
    Knob("kernel_in_graph", ("launch.graph_latency",)),
    Knob("block_turn", ("launch.block_latency",)),
    Knob("block_interval", ("launch.block_interval",), proportional=True, whole=False),
    Knob("pinned_gb_per_s", ("copy.link_gb_per_s",), proportional=True, whole=False),
    Knob("pageable_gb_per_s", ("copy.pageable_gb_per_s",), proportional=True, whole=False),
    Knob("set_gb_per_s", ("copy.dram_efficiency",), proportional=True, whole=False, most=1.0),
    Knob("least_copy", ("copy.link_latency",)),
    Knob("least_set", ("copy.device_latency",)),
]


def output_of(command: list[str]) -> str:
    try:
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")
    except subprocess.CalledProcessError as error:
        sys.exit(f"{shlex.join(command)} has failed:\n{error.stderr}")


def figures_of(command: list[str]) -> Figures:
    return {name: float(figure) for name, figure in map(str.split, output_of(command).splitlines())}


def in_bytes(size: Value) -> int:
    number, _, unit = str(size).partition(" ")
    return int(number) << {"": 0, "B": 0, "KiB": 10, "MiB": 20, "GiB": 30}[unit]


def flattened(table: dict[str, object], prefix: str = "") -> Config:
    config: Config = {}
    for key, value in table.items():
        if isinstance(value, dict):
            config |= flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            config[prefix + key] = [in_bytes(size) for size in value]
        elif isinstance(value, int | float | str):
            config[prefix + key] = in_bytes(value) if key == "size" else value
    return config


def number(config: Config, key: str) -> float:
    value = config.get(key, 0)
    assert isinstance(value, int | float), key
    return value


def capacities(device: Figures, like: Config) -> Config:
    """Turns what the driver says into keys. What it does not say keeps the preset's proportions."""
    told = {name: round(figure) for name, figure in device.items()}
    speed = told["clock_mhz"] / number(like, "core.clock_mhz")
    transfers = number(like, "dram.transfers_per_cycle") or 2
    channels = max(round(told["memory_bus_bits"] * transfers / 8 / number(like, "dram.bytes_per_cycle")), 1)
    slices = channels * int(number(like, "l2.slices_per_channel"))
    lines = told["l2"] // LINE_BYTES // slices
    sets = next(sets for sets in range(int(number(like, "l2.sets")), 0, -1) if lines % sets == 0)
    carve_outs = like["shared.carve_outs"]
    assert isinstance(carve_outs, list)
    return {
        "compute_capability": told["compute_capability"],
        "core.count": told["cores"],
        "core.clock_mhz": told["clock_mhz"],
        "core.max_threads": told["max_threads"],
        "core.max_blocks": told["max_blocks"],
        "core.registers": told["registers"],
        "core.registers_per_block": told["registers_per_block"],
        "launch.blocks_per_cycle": told["cores"],
        "shared.size": told["shared"],
        "shared.per_block": told["shared_per_block"],
        "shared.reserved_per_block": told["shared_reserved"],
        "shared.carve_outs": [size for size in carve_outs if size < told["shared"]] + [told["shared"]],
        "l1.size": int(number(like, "l1.size") - number(like, "shared.size")) + told["shared"],
        "interconnect.clock_mhz": round(number(like, "interconnect.clock_mhz") * speed),
        "l2.clock_mhz": round(number(like, "l2.clock_mhz") * speed),
        "l2.size": lines * slices * LINE_BYTES,
        "l2.sets": sets,
        "l2.max_persisting": told["l2_persisting"],
        "dram.size": told["memory_mib"] // 2 << 21,
        "dram.channels": channels,
        "dram.clock_mhz": round(told["memory_khz"] / 500 / transfers),
    }


def as_toml(config: Config) -> str:
    return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in config.items())


@dataclass(frozen=True)
class Simulator:
    warpsim: str
    probes: Path

    def run(self, config: Config, group: str) -> Figures:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "gpu.toml")
            path.write_text(as_toml(config), encoding="utf-8")
            return figures_of([self.warpsim, "run", "--gpu", str(path), "--out", f"{scratch}/run", "--", str(self.probes), group, "1"])


def fit(config: Config, like: Config, measured: Figures, simulator: Simulator) -> tuple[Config, Figures]:
    """Moves all the knobs at once, and again for as long as any moves, since some microbenchmarks depend on several."""
    like = like | {"launch.stream_latency": like.get("launch.stream_latency") or like["launch.latency"]}
    config = config | {key: number(like, key) or 1 for knob in KNOBS for key in knob.keys}
    for rounds_left in reversed(range(MOST_ROUNDS)):
        simulated = simulator.run(config, "mechanisms")
        moved = dict(config)
        for knob in KNOBS:
            moved |= dict.fromkeys(knob.keys, knob.moved(number(config, knob.keys[0]), simulated[knob.probe], measured[knob.probe]))
        # Each of these latencies has no effect beyond the one before it.
        for longer, shorter in ("latency", "stream_latency"), ("stream_latency", "graph_latency"):
            moved[f"launch.{shorter}"] = min(number(moved, f"launch.{longer}"), number(moved, f"launch.{shorter}"))
        if moved == config or rounds_left == 0:
            break
        config = moved
    return config, simulated


def comparison(title: str, measured: Figures, simulated: Figures) -> str:
    rows = [f"# {name:<20}{figure:>12.2f}{simulated[name]:>12.2f}{simulated[name] / figure - 1:>+9.1%}\n" for name, figure in measured.items()]
    return f"\n# {title:<20}{'card':>12}{'warpsim':>12}{'error':>9}\n" + "".join(rows)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", help="the config's name")
    parser.add_argument("--like", help="the preset to extend (default: by the card's compute capability)")
    parser.add_argument("--through", default="", help="a command that runs a program on the card, such as 'srun --gpus 1'")
    parser.add_argument("--effort", type=int, default=200, help="how often the card repeats its microbenchmarks (default: 200)")
    parser.add_argument("--arch", default="sm_75", help="what nvcc is to compile for; a V100 needs sm_70 (default: sm_75)")
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--warpsim", default="warpsim")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    # A node of a cluster sees the working directory, but seldom /tmp.
    with tempfile.TemporaryDirectory(dir=".", prefix="measure-card-") as scratch:
        probes = Path(scratch, "probes").resolve()
        output_of([options.nvcc, "-O2", f"-arch={options.arch}", str(Path(__file__).with_name("probes.cu")), "-o", str(probes)])
        device, mechanisms, workloads = (
            figures_of([*shlex.split(options.through), str(probes), group, str(options.effort)]) for group in ("device", "mechanisms", "workloads")
        )
        if unusable := [name for name, figure in (mechanisms | workloads).items() if figure <= 0]:
            sys.exit(f"the card's figures for {', '.join(unusable)} are not positive; measure it while it is idle, or raise --effort")

        preset = options.like or PRESET_FROM_CAPABILITY[max(least for least in PRESET_FROM_CAPABILITY if least <= device["compute_capability"])]
        like = flattened(tomllib.loads(output_of([options.warpsim, "gpus", preset])))
        source = f"Capacities, latencies and rates measured by scripts/measure-card; the rest is as for the {preset}."
        simulator = Simulator(options.warpsim, probes)
        config, fitted = fit({"extends": preset, "name": options.name, "source": source} | capacities(device, like), like, mechanisms, simulator)
        predicted = simulator.run(config, "workloads")
    print(as_toml(config) + comparison("fitted", mechanisms, fitted) + comparison("not fitted", workloads, predicted), end="")


if __name__ == "__main__":
    main()
