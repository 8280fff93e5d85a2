"""Loads models quietly, onto the right device and at the right precision."""

import os
from functools import cache
from typing import Any

import torch
import transformers

from genes_core.errors import GenesError
from genes_core.hub import locate_config
from genes_core.models.int8 import is_fast_here, quantize
from genes_core.settings import Precision


def best_device() -> torch.device:
    return torch.device("cuda" if _has_gpu() else "cpu")


def check_gpu(preset: str) -> None:
    """Refuses a GPU that is there and does not work, unless the models are small enough for the CPU."""
    is_there = torch.cuda.device_count() or os.environ.get("CUDA_VISIBLE_DEVICES", "") not in ("", "-1")
    if preset != "cpu" and is_there and (problem := _gpu_problem()):
        raise GenesError(
            f"The GPU cannot be used: {problem}. Install a torch that suits the GPU and its driver, "
            "or use --preset cpu."
        )


def _has_gpu() -> bool:
    return torch.cuda.is_available() and not _gpu_problem()


@cache
def _gpu_problem() -> str:
    """A GPU that torch calls available may still be too old for its kernels."""
    try:
        (torch.ones(1, device="cuda") + 1).item()
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().splitlines()[0].split(". ")[0]
    return ""


def choose_precision(precision: Precision) -> Precision:
    if _has_gpu():
        if precision == "int8":
            raise GenesError("int8 is for CPUs: on a GPU, set models.precision to auto.")
        # Never float16: T5 overflows in it.
        fastest: Precision = "bfloat16" if torch.cuda.is_bf16_supported(False) else "float32"
    else:
        if precision == "int8" and not is_fast_here():
            raise GenesError("int8 needs a processor with AVX2: set models.precision to auto.")
        fastest = "int8" if is_fast_here() else "float32"
    return fastest if precision == "auto" else precision


def mixed_precision() -> torch.autocast:
    """For a model whose weights must stay float32. bfloat16 products halve the time where they are native."""
    if _has_gpu():
        return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_bf16_supported(False))
    return torch.autocast(
        "cpu", torch.bfloat16, enabled=bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    )


def load_pretrained(auto_class: Any, name: str, **options: Any) -> Any:
    # Or transformers would download native code from the hub for a model on a GPU.
    return _load(auto_class, name, use_kernels=False, **options)


def _load(auto_class: Any, name: str, **options: Any) -> Any:
    # Or the name of a model with only .bin weights would be sent to a conversion service.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    locate_config(name)
    try:
        return auto_class.from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        raise GenesError(f"The model {name} does not load: {str(error).splitlines()[0]}") from error


def load_tokenizer(name: str, **options: Any) -> Any:
    # A `<mask>` or `</s>` that a user typed is text, not an instruction to the model.
    tokenizer = _load(transformers.AutoTokenizer, name, split_special_tokens=True, **options)
    # Without its files, transformers makes up a tokenizer to which every word is unknown.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 2:
        raise GenesError(f"The model {name} has no tokenizer. Put it there with tokenizer.save_pretrained.")
    return tokenizer


def load_model(auto_class: Any, name: str, precision: Precision, **tokenizer_options: Any) -> tuple[Any, Any]:
    """A model that is ready for inference, and its tokenizer."""
    tokenizer = load_tokenizer(name, **tokenizer_options)
    return for_inference(
        load_pretrained(auto_class, name, dtype=torch.float32), tokenizer, precision
    ), tokenizer


def for_inference(model: Any, tokenizer: Any, precision: Precision) -> Any:
    precision = choose_precision(precision)
    model.eval().requires_grad_(False)
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each shape, and ours keep changing
    for module in list(model.modules()):
        for name, child in module.named_children():
            if isinstance(child, transformers.activations.NewGELUActivation):
                # One kernel. On a CPU the exact one is far quicker, and differs by less than int8 rounds.
                setattr(module, name, torch.nn.GELU("none" if precision == "int8" else "tanh"))
    if precision == "int8":
        # Sums differ in their last bits with the number of threads, and that would change the rounding.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            quantize(model, tokenizer)
        finally:
            torch.set_num_threads(threads)
    return model.to(best_device(), torch.bfloat16 if precision == "bfloat16" else torch.float32)


def agree_on_padding(model: Any, tokenizer: Any) -> int:
    """The id to pad with. A GPT-style classifier has none, and finds the end of a text by it."""
    ids = (getattr(model.config, "pad_token_id", None), tokenizer.pad_token_id, tokenizer.eos_token_id, 0)
    model.config.pad_token_id = next(token for token in ids if token is not None)
    return model.config.pad_token_id


def token_limit(model: Any, tokenizer: Any) -> int:
    """The longest input, capped because attention's cost grows with its square."""
    positions = getattr(model.config, "max_position_embeddings", -1)
    for name, table in model.named_modules():
        if name.endswith("position_embeddings") and getattr(table, "padding_idx", None) is not None:
            positions -= table.padding_idx + 1  # RoBERTa counts on from there
    return min(512, tokenizer.model_max_length, positions if positions > 0 else 512)
