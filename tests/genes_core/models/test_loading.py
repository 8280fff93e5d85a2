import threading

import torch
import transformers
from transformers import modeling_utils

from genes_core.models import loading

SHAPE = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}


def small_model():
    return transformers.BertModel(transformers.BertConfig(vocab_size=8, **SHAPE))


def test_no_native_code_is_asked_of_the_hub(tmp_path, monkeypatch):
    asked = []
    monkeypatch.delenv("USE_HUB_KERNELS", raising=False)
    monkeypatch.setattr(modeling_utils, "kernelize", lambda *_, **__: asked.append(True))
    small_model().save_pretrained(tmp_path)
    model = loading.load_pretrained(transformers.AutoModel, str(tmp_path)).train()
    assert not asked and not model.use_kernels


def test_a_hub_model_with_only_bin_weights_is_not_sent_for_conversion(tmp_path, monkeypatch):
    model, sent = small_model(), []
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")

    def hub_file(name, file, **_):
        return str(tmp_path / file) if (tmp_path / file).exists() else None

    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setattr(loading, "locate_config", lambda name: None)
    monkeypatch.setattr(modeling_utils, "cached_file", hub_file)
    monkeypatch.setattr(modeling_utils, "has_file", lambda *_, **__: False)
    monkeypatch.setattr(modeling_utils, "is_offline_mode", lambda: False)
    monkeypatch.setattr(modeling_utils, "auto_conversion", lambda name, **_: sent.append(name))
    loaded = loading.load_pretrained(
        transformers.BertModel, "our/private-model", config=model.config, local_files_only=True
    )
    for thread in threading.enumerate():
        if thread.name == "Thread-auto_conversion":
            thread.join()
    assert torch.equal(loaded.pooler.dense.weight, model.pooler.dense.weight)
    assert sent == []
