"""Train one of the tracer's two networks, and save it for onnxruntime."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from training.examples import batch, make_examples
from training.unet import UNet, losses

WEIGHTS = Path(__file__).resolve().parent.parent / "src/shollkit/tracing/detect"
# Input channels, widths, examples, steps, patches in a step and their size.
PLANS = {
    "flat": (1, (32, 48, 64, 96), 14_000, 18_000, 5, 192),
    "stack": (9, (16, 32, 48, 64), 5_000, 22_000, 14, 96),
}

parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
parser.add_argument("network", choices=PLANS)
parser.add_argument("data", type=Path, help="the folder that holds training/ and reconstructions/")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--without", nargs="*", default=[], help="kinds to leave out, such as real or astrocyte")
parser.add_argument("--share", type=float, default=1, help="of the full examples and steps, for a trial")
parser.add_argument("--output", type=Path, default=WEIGHTS, help="the folder for the weights")
options = parser.parse_args()
inputs, widths, number, steps, patches, size = PLANS[options.network]
steps = round(options.share * steps)

start = time.perf_counter()
rng = np.random.default_rng(options.seed)
torch.manual_seed(options.seed)
torch.set_num_threads(1)
examples = make_examples(rng, options.data, round(options.share * number), inputs > 1, options.without)
network = UNet(inputs, widths).to(memory_format=torch.channels_last)
optimizers = [
    torch.optim.Muon([weights for weights in network.parameters() if weights.ndim == 2], 0.012, weight_decay=0.04),
    torch.optim.AdamW([weights for weights in network.parameters() if weights.ndim != 2], 4e-3, fused=True),
]
schedules = [
    torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 100, 1 - step / steps))
    for optimizer in optimizers
]
recent = []
for step in range(1, steps + 1):
    seen, line, coarse = map(torch.from_numpy, batch(rng, examples, patches, size))
    with torch.autocast("cpu"):
        given = network(seen.contiguous(memory_format=torch.channels_last))
    parts = losses(given.float().contiguous(), line, coarse, 6 if inputs == 1 else 1)
    network.zero_grad()
    parts.sum().backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
    for stepper in (*optimizers, *schedules):
        stepper.step()
    recent.append(parts.detach().numpy())
    if step % 500 == 0 or step == 1:
        print(f"step {step}, {time.perf_counter() - start:.0f} s:", np.mean(recent, axis=0).round(4), flush=True)
        recent.clear()

free = {2: "rows", 3: "columns"}
torch.onnx.export(
    network.eval().to(memory_format=torch.contiguous_format),
    (seen[:1],),
    options.output / f"{options.network}.onnx",
    input_names=["contrast"],
    output_names=["maps"],
    dynamic_axes={"contrast": free, "maps": {axis: f"half_{name}" for axis, name in free.items()}},
    dynamo=False,
)
