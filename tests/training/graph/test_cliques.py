import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.peers.explicit_edges import ExplicitEdges
from training.kinds.graph.cliques import Relation, sampling_order
from training.kinds.graph.network import Network
from training.kinds.graph.tuning import PAPER

UNLINKED = 4
GROUPS = st.lists(st.integers(0, UNLINKED), min_size=2, max_size=30).map(torch.tensor)
AGGREGATIONS = pytest.mark.parametrize("aggregation", ["sum", "mean"])


def relation(group, aggregation):
    sizes = torch.bincount(group, minlength=UNLINKED + 1)
    sizes[UNLINKED] = 0
    return Relation(group, sizes, aggregation == "mean")


def noise(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0), dtype=torch.float64)


@AGGREGATIONS
@given(group=GROUPS)
def test_group_sums_are_pyg_s_messages(aggregation, group):
    messages = noise(len(group), 3)
    expected = ExplicitEdges(group, UNLINKED, aggregation)(messages)
    torch.testing.assert_close(
        relation(group, aggregation)(messages), expected, atol=1e-6, rtol=1e-6
    )


@AGGREGATIONS
@given(group=GROUPS, joins=st.integers(0, UNLINKED))
def test_a_newcomer_hears_what_its_edges_would_bring(aggregation, group, joins):
    messages = noise(len(group) + 1, 3)
    expected = ExplicitEdges(torch.cat([group, torch.tensor([joins])]), UNLINKED, aggregation)(
        messages
    )
    torch.testing.assert_close(
        relation(group, aggregation).for_newcomers(messages[:-1])[joins], expected[-1]
    )


@AGGREGATIONS
def test_the_network_s_outputs_and_gradients_equal_those_on_explicit_edges(aggregation):
    random = np.random.default_rng(0)
    groups = [torch.from_numpy(random.integers(UNLINKED + 1, size=120)) for _ in range(2)]
    inputs, truth = noise(120, 7), torch.from_numpy(random.integers(3, size=120))

    def run(relations):
        network = Network(7, 3, len(relations), PAPER, seed=0).double()
        outputs = network(inputs, relations)
        torch.nn.functional.cross_entropy(outputs, truth).backward()
        return outputs, [one.grad for one in network.parameters()]

    by_sums = run([relation(group, aggregation) for group in groups])
    by_edges = run([ExplicitEdges(group, UNLINKED, aggregation) for group in groups])
    torch.testing.assert_close(by_sums, by_edges, atol=1e-5, rtol=1e-5)
    assert all(gradient.abs().sum() > 0 for gradient in by_sums[1])


@pytest.mark.parametrize(("relations", "published"), [(1, 17_144), (0, 12_728)])
def test_each_network_has_the_paper_s_number_of_parameters(relations, published):
    assert sum(one.numel() for one in Network(75, 2, relations, PAPER, 0).parameters()) == published


def test_a_sample_keeps_small_groups_together_and_scales_up_their_sums():
    group = np.random.default_rng(0).integers(2_000, size=20_000)
    order = sampling_order(group, np.random.default_rng(0))
    assert sorted(order) == list(range(20_000))
    sample, sizes = torch.from_numpy(group[order[:1_000]]), torch.from_numpy(np.bincount(group))
    heard = Relation(sample, sizes, mean=False)(torch.ones(1_000, 1))[:, 0]
    assert torch.isclose(heard, sizes[sample] - 1.0).float().mean() > 0.95
