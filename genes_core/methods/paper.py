"""`genes`, `block-mm`, `casper` and `prompt`: whole-text rewrites, steered or not, and exact or not."""

from genes_core.methods.toolkit import Block
from genes_core.models.rewriter import Decoding
from genes_core.proposers.prompts import rewrite_prompt
from genes_core.proposers.rewrite import RewriteProposer
from genes_core.sampler.acceptance import metropolis, rank
from genes_core.sampler.chain import Kernel


def kernel(block: Block, steered: bool = False, exact: bool = False, greedy: bool = False) -> Kernel:
    tools, sampler = block.tools, block.tools.sampler
    iterations = 1 if greedy else sampler.iterations
    propose = RewriteProposer(
        tools.proposer,
        lambda target, text: rewrite_prompt(tools.settings.prompt, block.labels.name(target), text),
        tools.steering(tools.proposer, local=True) if steered and sampler.gamma else None,
        Decoding(0 if greedy else sampler.temperature, sampler.gamma),
        iterations,
        exact,
    )
    return Kernel(
        propose,
        tools.paper_energy(tools.floor if exact else 0),
        metropolis(propose.log_reverse) if exact else rank,
        lambda state: state.iterations >= iterations or tools.stops_early(state),
    )
