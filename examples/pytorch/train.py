"""Trains a small network with torch.distributed, as a gang that can be stopped at any step and resumes there.

Start two workers, and enqueue a gang of two:

    slotwise worker --kind train --address 127.0.0.1 --kill-after 20s -- python train.py
    slotwise enqueue train '{"steps": 3000}' --gang 2
"""

import base64
import io
import json
import signal
import sys
import threading

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

import job

STEPS_PER_CHECKPOINT = 100


def save(step: int, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> None:
    """A checkpoint holds 16 MiB. Write a larger model to shared storage, and save its path instead."""
    state = io.BytesIO()
    torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, state)
    checkpoint = {"step": step, "state": base64.b64encode(state.getvalue()).decode()}
    job.call("save_checkpoint", name="training", value=checkpoint)


def restore(model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> int:
    """Returns the number of steps that earlier attempts took. Every member reads the same checkpoint."""
    checkpoint = job.call("checkpoint", name="training")
    if checkpoint is None:
        return 0
    state = torch.load(io.BytesIO(base64.b64decode(checkpoint["state"])), weights_only=True)
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    return int(checkpoint["step"])


def train_one_step(step: int, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> float:
    """Fits a sine. The samples follow from the step and the rank, so a stop does not change the outcome."""
    samples = torch.Generator().manual_seed(step * dist.get_world_size() + dist.get_rank())
    inputs = torch.rand(64, 1, generator=samples) * 6 - 3
    loss = torch.nn.functional.mse_loss(model(inputs), torch.sin(inputs))
    optimizer.zero_grad()
    torch.autograd.backward(loss)
    optimizer.step()
    return float(loss.item())


def holds_for_any_member(condition: bool) -> bool:
    count = torch.tensor(int(condition))
    dist.all_reduce(count)
    return bool(count.item())


def main() -> int:
    told_to_stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: told_to_stop.set())
    steps: int = json.load(sys.stdin)["steps"]

    dist.init_process_group("gloo")  # It reads RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT.
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(1, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    step = first_step = restore(model, optimizer)
    shared_model = DistributedDataParallel(model)
    print(f"rank {dist.get_rank()} of {dist.get_world_size()} starts at step {step}", file=sys.stderr)

    loss, stopping = None, False
    while step < steps and not stopping:
        loss = train_one_step(step, shared_model, optimizer)
        step += 1
        # All leave at one step, or the others would wait for a member that has gone.
        stopping = holds_for_any_member(told_to_stop.is_set())
        if dist.get_rank() == 0 and (stopping or step % STEPS_PER_CHECKPOINT == 0):
            save(step, model, optimizer)
            job.call("set_progress", value={"step": step, "of": steps, "loss": loss})

    dist.barrier()
    dist.destroy_process_group()
    if step == steps:
        print(json.dumps({"loss": loss, "resumed_at": first_step}))
    elif told_to_stop.is_set():
        print(f"stopped at step {step}: {job.call('stop_reason')}", file=sys.stderr)
        return 128 + signal.SIGTERM
    # A member that only followed another's stop has not failed. The gang completes only if all its members do.
    return 0


if __name__ == "__main__":
    sys.exit(main())
