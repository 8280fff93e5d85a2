"""A GPU emulated on the CPU. Tensors remember that they were moved to it, and CUDA's rules are enforced.

It shows that no code mixes devices. It knows nothing of kernels, speed or memory.
"""

import sys
from contextlib import contextmanager
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from genes_core.models import loading

GPU = torch.device("cuda", 0)
_UNCHECKED = {"__set__", "_has_compatible_shallow_copy_type", "_parse_to", "copy_"}


def is_on_gpu(tensor):
    return hasattr(tensor.untyped_storage(), "emulated")  # views share the mark with their storage


def _tensors(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, Tensor)]


class SecondDevice(TorchFunctionMode):
    results_on_gpu = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if name == "__get__" and function.__self__.__name__ == "device" and is_on_gpu(args[0]):
            return GPU
        if name in _UNCHECKED:
            return function(*args, **kwargs)
        if name in ("to", "cpu", "cuda"):
            to_gpu, dtype = _destination(name, *args, **kwargs)
            return self._placed(args[0].to(dtype, copy=to_gpu != is_on_gpu(args[0])), to_gpu)
        to_gpu = any(map(is_on_gpu, _tensors((args, kwargs))))
        if to_gpu:
            _check(name, args, kwargs)
        if kwargs.get("device") is not None:
            to_gpu = torch.device(kwargs["device"]).type == "cuda"
            kwargs["device"] = "cpu" if to_gpu else kwargs["device"]
        return self._placed(function(*args, **kwargs), to_gpu)

    def _placed(self, result, on_gpu):
        for tensor in _tensors(result) if on_gpu else ():
            tensor.untyped_storage().emulated = True
            self.results_on_gpu += 1
        return result


def _destination(name, tensor, *args, copy=False, **kwargs):
    if name != "to":
        return name == "cuda", tensor.dtype
    if args and isinstance(args[0], Tensor):
        return is_on_gpu(args[0]), args[0].dtype
    device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
    return device.type == "cuda" if device else is_on_gpu(tensor), dtype or tensor.dtype


def _check(name, args, kwargs):
    if name in ("numpy", "__array__"):
        raise TypeError("A tensor on the GPU must go to the CPU before it becomes an array.")
    if name in ("__getitem__", "__setitem__"):  # an index may be on the CPU
        operands = [args[0], *_tensors(args[2:])]
    else:
        operands = _tensors((args, kwargs))
    if not all(is_on_gpu(tensor) or tensor.dim() == 0 for tensor in operands):
        raise RuntimeError(f"{name} was given tensors on two devices.")


@contextmanager
def second_device(free_bytes=24 * 10**9):
    def is_available():  # libraries would go on to ask the real driver
        return sys._getframe(1).f_globals["__name__"].startswith(("genes_core", "pipelines"))

    answers = {
        "is_available": is_available,
        "is_bf16_supported": lambda *_: False,
        "mem_get_info": lambda *_: (free_bytes, free_bytes),
    }
    loading._gpu_problem.cache_clear()
    try:
        with mock.patch.multiple(torch.cuda, **answers), SecondDevice() as device:
            yield device
    finally:
        loading._gpu_problem.cache_clear()
