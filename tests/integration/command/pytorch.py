"""Runs examples/pytorch/train.py for the test beside this file: on loopback, and waiting where it is to be stopped."""

import os
import socket
import sys
import time

import job
import train
from torch.distributed import TCPStore

train_one_step = train.train_one_step


def store_on_its_own_address(*, host_name: str, port: int, is_master: bool, **options: object) -> TCPStore:
    """Left alone, PyTorch listens on every interface."""
    if is_master:
        options["master_listen_fd"] = socket.create_server((host_name, port)).detach()
    return TCPStore(host_name=host_name, port=port, is_master=is_master, **options)


def step_or_await_stop(step: int, *arguments: object) -> float:
    """Member 0 waits at the step that the job's metadata names."""
    if str(step) == os.environ["SLOTWISE_METADATA"] and os.environ["RANK"] == "0":
        print("waiting to be stopped", file=sys.stderr)
        while job.call("stop_reason") is None:
            time.sleep(0.05)
    return train_one_step(step, *arguments)


sys.modules["torch.distributed.rendezvous"].TCPStore = store_on_its_own_address
train.train_one_step = step_or_await_stop
sys.exit(train.main())
