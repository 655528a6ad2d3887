"""Runs a GPT with random weights on the GPU, and compares it with the CPU. It prints PASS last if they agree."""

import argparse
import copy

import torch
from torch import Tensor, nn
from torch.nn import functional


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // 64
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.feed = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.project(x).unflatten(-1, (3, self.heads, 64)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.merge(attended.transpose(1, 2).flatten(2))
        return x + self.feed(x)


def infer(model: nn.Module, tokens: Tensor, steps: int) -> Tensor:
    with torch.no_grad():
        for _ in range(steps):
            with torch.cuda.nvtx.range("step"):
                logits = model(tokens)[0, -1]
    return logits.float().cpu()


def train(model: nn.Module, tokens: Tensor, steps: int) -> Tensor:
    optimizer = torch.optim.AdamW(model.parameters())
    losses = []
    for _ in range(steps):
        with torch.cuda.nvtx.range("step"):
            optimizer.zero_grad()
            loss = functional.cross_entropy(model(tokens)[0, :-1], tokens[0, 1:])
            loss.backward()
            optimizer.step()
        losses.append(loss.item())
    return torch.tensor(losses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["infer", "train"], help="inference is in fp16, and training in fp32")
    parser.add_argument("--gpt2", action="store_true", help="the size of GPT-2 small, instead of a tiny one")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--steps", type=int, default=1)
    options = parser.parse_args()

    torch.manual_seed(0)
    torch.set_num_threads(1)
    vocabulary, width, layers = (50257, 768, 12) if options.gpt2 else (512, 128, 2)
    blocks = [Block(width) for _ in range(layers)]
    on_cpu = nn.Sequential(nn.Embedding(vocabulary, width), *blocks, nn.LayerNorm(width), nn.Linear(width, vocabulary, bias=False))
    tokens = torch.randint(vocabulary, (1, 128 if options.gpt2 else 64))
    run, dtype, tolerance = (infer, torch.float16, 1e-2) if options.task == "infer" else (train, torch.float32, 1e-4)

    on_gpu = copy.deepcopy(on_cpu).to(dtype).cuda()
    if options.compile:
        # Inductor would time its candidates, and could choose others when it is started again.
        on_gpu = torch.compile(on_gpu, options={"triton.autotune_pointwise": False, "deterministic": True})
    got = run(on_gpu, tokens.cuda(), options.steps)
    want = run(on_cpu, tokens, options.steps)
    error = ((got - want).norm() / want.norm()).item()
    print(f"relative error {error:.1e}: {'PASS' if error < tolerance else 'FAIL'}")
    raise SystemExit(not error < tolerance)


if __name__ == "__main__":
    main()
