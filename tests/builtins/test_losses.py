"""`plframe.losses`, against their equations written out row by row."""

import copy
from math import exp, log, prod

import numpy as np
import pytest

import oracles
from helpers import blobs
from plframe import InputError

pytestmark = pytest.mark.torch
NAMES = ["PRODEN", "CC", "CAVL", "POP", "LWS", "PLCR", "SPFML"]
MASK = np.array([[1, 1, 0, 0], [0, 1, 1, 1], [0, 0, 1, 0], [1, 1, 1, 1], [1, 0, 0, 1]], bool)
SETS = [set(np.flatnonzero(row)) for row in MASK]
CLASSES = range(4)


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    return torch


@pytest.fixture
def losses():
    from plframe import losses

    return losses


def logits_for(torch, name, n_rows):
    return torch.randn(*([3] if name == "PLCR" else []), n_rows, 4, dtype=torch.float64) * 2


def softmax(f, among=CLASSES):
    return [exp(f[j]) / sum(exp(f[k]) for k in among) if j in among else 0 for j in CLASSES]


def proden(f, s, w):
    return -sum(w[j] * log(softmax(f)[j]) for j in s), softmax(f, s)


def cc(f, s, w):
    return -log(sum(softmax(f)[j] for j in s)), softmax(f, s)


def cavl(f, s, w):
    best = max(s, key=lambda j: abs(f[j] - 1) * f[j])
    return proden(f, s, w)[0], [float(j == best) for j in CLASSES]


def lws(f, s, w):
    """With a leverage of 2. Here w has the weights of the other classes too."""
    others = set(CLASSES) - s
    value = sum(w[j] / (1 + exp(f[j])) for j in s) + 2 * sum(
        w[j] / (1 + exp(-f[j])) for j in others
    )
    return value, np.add(softmax(f, s), softmax(f, others))


def plcr(views, s, w):
    """With a weight of 0.5."""
    g = [softmax(f) for f in views]
    value = -sum(log(1 - g[0][j]) for j in CLASSES if j not in s)
    value += 0.5 * sum(w[j] * log(w[j] / each[j]) for each in g for j in s)
    means = [prod(each[j] for each in g) ** (1 / 3) * (j in s) for j in CLASSES]
    return value, np.divide(means, sum(means))


@pytest.mark.parametrize(
    ("name", "settings", "row_loss"),
    [
        ("PRODEN", {}, proden),
        ("POP", {}, proden),
        ("CC", {}, cc),
        ("CAVL", {}, cavl),
        ("LWS", {"leverage": 2}, lws),
        ("PLCR", {"weight": 0.5, "warm_up": 0}, plcr),
    ],
)
def test_a_loss_follows_its_equations(torch, losses, name, settings, row_loss):
    loss, weights = getattr(losses, name)(MASK, **settings), MASK / MASK.sum(1, keepdims=True)
    if name == "LWS":
        weights += ~MASK / (~MASK).sum(1, keepdims=True).clip(1)
    for index in ([0, 1, 3], [4, 3, 2, 0], [1, 4]):
        logits, values = logits_for(torch, name, len(index)), []
        for place, row in enumerate(index):
            value, weights[row] = row_loss(logits[..., place, :].tolist(), SETS[row], weights[row])
            values.append(value)
        assert float(loss(logits, index)) == pytest.approx(np.mean(values), rel=1e-4)
        np.testing.assert_allclose(loss.confidence, weights * MASK, atol=1e-6)


def test_spfmls_loss_is_the_linear_metrics(torch, losses):
    X, sets, _ = blobs(25, q=4)
    plain = [set(each) for each in sets]
    pairs = sum(oracles.overlap(plain, i, j) for i in range(25) for j in range(25) if i != j)
    found = losses.SPFML(sets)(torch.tensor(X / 3), range(25))
    assert float(found) * pairs == pytest.approx(oracles.spfml_loss(np.eye(5), X / 3, plain, 0))


def test_pop_purifies_and_plcr_warms_up_by_the_pass(torch, losses):
    pop, logits = losses.POP(MASK, warm_up=2, threshold=0.2), torch.tensor([[3.0, 0, 2, 0]] * 5)
    for passes in (1, 2):
        pop(logits[:3], [0, 1, 2])
        assert pop.candidates.sum() == MASK.sum()
        pop(logits[3:], [3, 4])
        assert pop.candidates.sum() == (MASK.sum() if passes == 1 else 6)
    views, found = logits_for(torch, "PLCR", 5), []
    for seen in (0, 5, 10, 15):
        (loss := losses.PLCR(MASK, warm_up=2)).n_seen += seen
        found.append(float(loss(views, range(5))))
    assert np.diff(found) == pytest.approx([found[1] - found[0]] * 2 + [0]) and found[1] > found[0]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kind", ["float16", "bfloat16"])
@pytest.mark.parametrize("is_cast", [False, True])
def test_finite_in_half_precision_and_on_a_full_set(torch, losses, name, kind, is_cast):
    loss, dtype = getattr(losses, name)(MASK), getattr(torch, kind)
    loss = loss.to(dtype) if is_cast else loss
    for size in (1, 5_000, 1):
        logits = (size * logits_for(torch, name, 5)).to(dtype).requires_grad_()
        with torch.autocast("cpu", dtype):
            value = loss(logits, torch.arange(5))
        value.backward()
        assert value.isfinite() and logits.grad.isfinite().all()
    loss(logits.detach() * torch.nan, torch.arange(5))  # An overflow costs its own step alone.
    assert loss(logits.detach(), torch.arange(5)).isfinite()
    np.testing.assert_allclose(loss.confidence.float().sum(1), 1, atol=0.01)
    assert not loss.confidence[~MASK].any()


@pytest.mark.parametrize("name", NAMES)
def test_a_loss_is_saved_as_a_module_and_rests_in_evaluation(torch, losses, name):
    loss, other = (getattr(losses, name)(torch.tensor(MASK)) for _ in range(2))
    first, second = (logits_for(torch, name, 5) for _ in range(2))
    loss(first, range(5))
    other.load_state_dict(copy.deepcopy(loss.state_dict()))
    assert other.eval()(second, range(5)) == other(second, range(5)) == loss(second, range(5))


@pytest.mark.parametrize("name", ["PRODEN", "CC", "CAVL", "POP", "LWS"])
def test_in_a_users_own_loop(torch, losses, name):
    X, sets, truth = blobs(120, p=1)
    rows = torch.utils.data.TensorDataset(torch.tensor(X).float(), torch.arange(120))
    network, loss = torch.nn.Linear(5, 3), getattr(losses, name)(sets)
    network.weight.data.zero_()
    adam = torch.optim.Adam(network.parameters(), 0.03)
    for _ in range(10):
        for inputs, index in torch.utils.data.DataLoader(rows, 60, shuffle=True):
            adam.zero_grad()
            loss(network(inputs), index).backward()
            adam.step()
    assert (sets.classes[loss.confidence.argmax(1)] == truth).mean() > 0.95


def test_mistakes_are_named(torch, losses):
    with pytest.raises(InputError, match=r"Row 1 .* no candidate"):
        losses.CC(np.array([[1, 0], [0, 0]]))
    with pytest.raises(InputError, match="the rows' numbers"):
        losses.CC(MASK)(torch.zeros(5, 4), torch.tensor(MASK))
    with pytest.raises(InputError, match=r"shape \(5, 3\) for 5 rows of 4 classes"):
        losses.CC(MASK)(torch.zeros(5, 3), range(5))


def test_labels_in_place_of_row_numbers_are_refused(torch, losses):
    loss, logits = losses.PRODEN(np.tile(MASK, (10, 1))), torch.randn(8, 4)
    assert loss(logits, torch.arange(8)).isfinite()
    with pytest.raises(InputError, match="no labels"):
        loss(logits, torch.arange(8) % 4)


def test_a_validation_pass_changes_no_confidence(torch, losses):
    loss = losses.PRODEN(MASK)
    before = loss.confidence.clone()
    with torch.no_grad():
        loss(torch.randn(5, 4), range(5))
    assert torch.equal(loss.confidence, before)
    loss(torch.randn(5, 4), range(5))
    assert not torch.equal(loss.confidence, before)


@pytest.mark.parametrize("name", ["PRODEN", "CC", "CAVL", "POP", "LWS"])
def test_logits_may_be_masked_to_the_candidates(torch, losses, name):
    logits = torch.randn(5, 4, requires_grad=True)
    value = getattr(losses, name)(MASK)(logits.masked_fill(~torch.tensor(MASK), -np.inf), range(5))
    value.backward()
    assert value.isfinite() and logits.grad.isfinite().all()
