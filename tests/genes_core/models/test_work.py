import torch

from genes_core.models.batching import CPU_CALL_TOKENS
from genes_core.models.work import counting_work


def test_work_is_the_linear_layers_multiplications_inside_the_block():
    model = torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.ReLU()).requires_grad_(False)
    tokens = torch.ones(2, 5, 4)
    with counting_work() as forward:
        model(tokens)
    with counting_work() as both_ways:
        model(tokens.requires_grad_())
    assert (forward.multiplications, both_ways.multiplications) == (
        once := (10 + CPU_CALL_TOKENS) * 12,
        2 * once,
    )
