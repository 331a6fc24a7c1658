"""The methods' formulas, slowly and literally. Nothing here imports plframe."""

import numpy as np
from scipy.linalg import fractional_matrix_power
from scipy.optimize import LinearConstraint, minimize, nnls
from scipy.special import digamma, expit, softmax


def overlap(sets, i, j):
    """SPFML, Eq. 4."""
    return len(sets[i] & sets[j]) / (len(sets[i]) * len(sets[j]))


def spfml_loss(A, X, sets, lam):
    """Eq. 8, less its constant term."""
    n, total = len(X), 0.0
    for i in range(n):
        squared = [(X[i] - X[m]) @ A @ (X[i] - X[m]) for m in range(n)]
        Z = sum(np.exp(-squared[m]) for m in range(n) if m != i)
        total += sum(overlap(sets, i, j) * (np.log(Z) + squared[j]) for j in range(n) if j != i)
    offset = A - np.eye(len(A))
    return total + lam * np.trace(offset.T @ offset)


def spfml_gradient(A, X, sets, lam):
    """Eq. 11."""
    gradient = 2 * lam * (A - np.eye(len(A)))
    for i in range(len(X)):
        others = [m for m in range(len(X)) if m != i]
        outer = {m: np.outer(X[i] - X[m], X[i] - X[m]) for m in others}
        near = {m: np.exp(-(X[i] - X[m]) @ A @ (X[i] - X[m])) for m in others}
        expected = sum(near[m] * outer[m] for m in others) / sum(near.values())
        for j in others:
            gradient = gradient + overlap(sets, i, j) * (outer[j] - expected)
    return gradient


def spfml_descent(X, sets, lam, rho, decay, steps):
    """Steps 1 to 6 of the paper's flow chart. Returns A before and after each step."""
    path = [np.eye(X.shape[1])]
    for t in range(steps):
        A = path[-1] - rho / (1 + decay * t) * spfml_gradient(path[-1], X, sets, lam)
        values, vectors = np.linalg.eigh(A)
        path.append(sum(max(v, 0) * np.outer(u, u) for v, u in zip(values, vectors.T, strict=True)))
    return path


def nearest(X, x, k, leave_out=None):
    ranked = sorted((np.sum((x - X[i]) ** 2), i) for i in range(len(X)) if i != leave_out)
    return [i for _, i in ranked[:k]]


def ipal_confidence(X, sets, q, k, alpha, T):
    """IPAL's Table 1, steps 1 to 19. Returns F, and F after class mass normalisation."""
    m = len(X)
    W = np.zeros((m, m))
    for j in range(m):
        neighbours = nearest(X, X[j], k, leave_out=j)
        W[neighbours, j] = nnls(X[neighbours].T, X[j])[0]  # Eq. 1
    H = W @ np.linalg.inv(np.diag(W.sum(axis=0)))
    P = np.array([[1 / len(S) if c in S else 0 for c in range(q)] for S in sets])  # Eq. 2
    F = P
    for _ in range(T):
        spread = alpha * H.T @ F + (1 - alpha) * P  # Eq. 3
        F = np.zeros((m, q))
        for i, S in enumerate(sets):
            for c in S:
                F[i, c] = spread[i, c] / sum(spread[i, other] for other in S)  # Eq. 4
    return F, P.sum(axis=0) / F.sum(axis=0) * F  # Eq. 5


def ipal_predict(X, labels, q, k, x):
    """Eq. 6."""
    neighbours = nearest(X, x, k)
    w = nnls(X[neighbours].T, x)[0]
    errors = [
        np.linalg.norm(x - sum((labels[i] == c) * w[a] * X[i] for a, i in enumerate(neighbours)))
        for c in range(q)
    ]
    return int(np.argmin(errors))


def pl_knn_predict(X, sets, q, k, x, weighted):
    neighbours = nearest(X, x, k)
    d = [np.linalg.norm(x - X[i]) for i in neighbours]
    w = [1 - each / sum(d) if weighted else 1 for each in d]
    return np.array([sum(w[a] for a, i in enumerate(neighbours) if c in sets[i]) for c in range(q)])


def numeric_gradient(loss, at, step=1e-6):
    """Central differences, one entry at a time."""
    gradient = np.zeros(at.shape)
    for index in np.ndindex(at.shape):
        nudge = np.zeros(at.shape)
        nudge[index] = step
        gradient[index] = (loss(at + nudge) - loss(at - nudge)) / (2 * step)
    return gradient


def with_ridge(scatter, share):
    return scatter + share * np.linalg.eigvalsh(scatter).mean() * np.eye(len(scatter))


def gmml_matrix(X, confidence, k, t, ridge):
    """The point t on the geodesic from S⁻¹ to D, each scaled to a mean eigenvalue of 1."""
    S = D = 0
    for i, x in enumerate(X):
        ranked = nearest(X, x, len(X), leave_out=i)
        same = {j: confidence[i] @ confidence[j] for j in ranked}
        for j in [j for j in ranked if same[j] > 0][:k]:
            S = S + same[j] * np.outer(x - X[j], x - X[j])
        for j in [j for j in ranked if same[j] == 0][:k]:
            D = D + np.outer(x - X[j], x - X[j])
    S, D = with_ridge(S, ridge), with_ridge(D, ridge)
    S, D = S / np.linalg.eigvalsh(S).mean(), D / np.linalg.eigvalsh(D).mean()
    return np.linalg.inv(S) @ fractional_matrix_power(S @ D, t)


def lda_matrix(X, confidence, shrinkage, floor, keep):
    """Σ (λ/(1 + λ) + floor)·vvᵀ over the `keep` best solutions of Bv = λWv with vᵀWv = 1."""
    W = B = 0
    for shares in confidence.T:
        centre = np.average(X, axis=0, weights=shares)
        for x, share in zip(X, shares, strict=True):
            W = W + share / len(X) * np.outer(x - centre, x - centre)
            B = B + share / len(X) * np.outer(centre - X.mean(axis=0), centre - X.mean(axis=0))
    W = with_ridge(W, shrinkage)
    ratios, directions = np.linalg.eig(np.linalg.inv(W) @ B)
    best = sorted(zip(ratios.real, directions.real.T, strict=True), key=lambda pair: -pair[0])
    return sum((r / (1 + r) + floor) * np.outer(v, v) / (v @ W @ v) for r, v in best[:keep])


def design(X, train):
    """Rows about the training mean, in one unit for all features, and then a constant 1."""
    unit = np.sqrt(train.var(axis=0).mean())
    return np.array([[*(x - train.mean(axis=0)) / unit, 1] for x in X])


def clpl_loss(W, Z, confidence, lam):
    """ψ(the candidates' mean score) + Σ ψ(−each other score), with ψ the squared hinge."""
    total = 0.0
    for scores, shares in zip(Z @ W, confidence, strict=True):
        total += max(0, 1 - shares @ scores) ** 2
        total += sum(max(0, 1 + score) ** 2 for score in scores[shares == 0])
    return total / len(Z) + lam / 2 * np.sum(W**2)


def pl_svm_loss(W, Z, sets, lam):
    """The hinge on the best candidate's lead over the best non-candidate."""
    total = 0.0
    for scores, S in zip(Z @ W, sets, strict=True):
        rival = max((score for c, score in enumerate(scores) if c not in S), default=-np.inf)
        total += max(0, 1 - (max(scores[c] for c in S) - rival))
    return total / len(Z) + lam / 2 * np.sum(W**2)


def pl_svm_refit(W, Z, sets, lam):
    """The best weights while each row keeps W's best candidate: a convex programme in (W, ξ)."""
    n, unit, margins = len(Z), np.eye(W.shape[1]), []
    for i, S in enumerate(sets):
        best = max(S, key=lambda c: Z[i] @ W[:, c])
        for rival in set(range(len(unit))) - S:
            margins.append([*np.outer(Z[i], unit[best] - unit[rival]).ravel(), *np.eye(n)[i]])
    found = minimize(
        lambda v: lam / 2 * np.sum(v[: W.size] ** 2) + v[W.size :].mean(),
        np.append(np.zeros(W.size), np.ones(n)),
        method="SLSQP",
        bounds=[(None, None)] * W.size + [(0, None)] * n,
        constraints=LinearConstraint(margins, lb=1),
        options={"ftol": 1e-10, "maxiter": 500},
    )
    assert found.success
    return found.x[: W.size].reshape(W.shape)


def stick_breaking(W, Z):
    """Component k takes the share expit(wₖ·z) of what the earlier ones left; the last, the rest."""
    left, parts = np.ones(len(Z)), []
    for w in W.T:
        parts.append(left * expit(Z @ w))
        left = left * expit(-Z @ w)
    return np.column_stack([*parts, left])


def lsb_cmm_e_step(regions, counts, confidence, alpha):
    """Each row's posterior over components, and each component's new Dirichlet counts."""
    joint = np.zeros((len(confidence), *counts.shape))
    for i, k, c in np.ndindex(joint.shape):
        expected_log = digamma(counts[k, c]) - digamma(counts[k].sum())
        joint[i, k, c] = regions[i, k] * confidence[i, c] * np.exp(expected_log)
    joint /= joint.sum(axis=(1, 2), keepdims=True)
    return joint.sum(axis=2), alpha + joint.sum(axis=0)


def lsb_cmm_loss(W, Z, shares, variance):
    """What the M step minimises. The intercepts' prior has 100 times the variance."""
    prior = np.sum(W[:-1] ** 2) / (2 * variance) + np.sum(W[-1] ** 2) / (200 * variance)
    return prior - np.sum(shares * np.log(stick_breaking(W, Z)))


def network_proba(layers, Z):
    first, second, biases = layers
    return softmax(np.maximum(Z @ first, 0) @ second + biases, axis=1)


def network_training(layers, batches, prior, learning_rate, weight_decay):
    """Adam on the cross-entropy to moving targets, with gradients by finite differences.

    Each batch is its rows' numbers and their inputs. The second moment is a plain mean, as it is
    for the first 200 steps.
    """
    targets, momentum, history = prior.copy(), [0, 0, 0], [[], [], []]
    for t, (rows, Z) in enumerate(batches):
        rate = learning_rate * (1 + np.cos(np.pi * t / len(batches))) / 2
        stepped = []
        for a, layer in enumerate(layers):

            def loss(moved, before=layers[:a], after=layers[a + 1 :], Z=Z, wanted=targets[rows]):
                return -np.sum(wanted * np.log(network_proba([*before, moved, *after], Z))) / len(Z)

            history[a].append(numeric_gradient(loss, layer))
            momentum[a] = 0.9 * momentum[a] + 0.1 * history[a][-1]
            size = np.sqrt(np.mean(np.square(history[a]), axis=0)) + 1e-8
            stepped.append(layer - rate * (momentum[a] / size + weight_decay * layer))
        # A row that is drawn twice moves once, by its last draw.
        for i, proba in dict(zip(rows, network_proba(layers, Z), strict=True)).items():
            targets[i] = 0.8 * targets[i] + 0.2 * proba * prior[i] / (proba @ prior[i])
        layers = stepped
    return layers


def rebalanced(prior, scores, sharpness, balance):
    """Sharpen, scale each class to its prior mass, then do so within each candidate set."""

    def normalised(rows):
        return np.array([row / row.sum() for row in rows])

    F = normalised((prior * (np.maximum(scores, 0) + 1e-3)) ** sharpness)
    if balance != "none":
        F = normalised(F * prior.sum(axis=0) / F.sum(axis=0))
    if balance == "sets":
        sets = [frozenset(np.flatnonzero(row)) for row in prior]
        for S in set(sets):
            rows = [i for i, other in enumerate(sets) if other == S]
            start, factors = F[rows], np.ones(prior.shape[1])
            for _ in range(12):
                for c in S:
                    wanted, held = prior[rows, c].sum() + 0.3, F[rows, c].sum() + 0.3
                    factors[c] = (factors[c] * wanted / held) ** 0.9
                F[rows] = normalised(start * factors)
    return F


def accuracy_em(votes, n, m, q, pull, steps, proba=None):
    """`votes` are (item, voter, set of classes). A voter knows the answer with probability s."""

    def likelihood(j, S, y):
        return s[j] * (y in S) / len(S) + (1 - s[j]) / q

    def posterior():
        P = np.ones((n, q)) if proba is None else proba.copy()
        for i, j, S in votes:
            P[i] *= [likelihood(j, S, y) for y in range(q)]
        return P / P.sum(axis=1, keepdims=True)

    s = [0.6] * m
    for _ in range(steps):
        P, knew, cast = posterior(), np.zeros(m), np.zeros(m)
        for i, j, S in votes:
            knew[j] += sum(P[i, y] * s[j] / len(S) / likelihood(j, S, y) for y in S)
            cast[j] += 1
        usual = (knew.sum() + pull * 0.6) / (cast.sum() + pull)
        s = (knew + pull * usual) / (cast + pull)
    return posterior()


def confusion_em(votes, n, m, q, pull, steps):
    """Dawid and Skene's EM on (item, voter, class), with a whole matrix for each voter."""
    P = accuracy_em([(i, j, {c}) for i, j, c in votes], n, m, q, 1, 0)
    for _ in range(steps):
        counts = np.zeros((m, q, q))
        for i, j, c in votes:
            counts[j, :, c] += P[i]
        pooled = counts.sum(axis=0) + 2 * np.eye(q) + 1 / q
        usual = np.trace(pooled) / pooled.sum()
        even = usual * np.eye(q) + (1 - usual) / (q - 1) * (1 - np.eye(q))
        matrices = []
        for own in counts:
            right = (np.trace(own) + 5 * usual) / (own.sum() + 5)
            prior = (pooled / pooled.sum(axis=1, keepdims=True) + even) / 2
            prior[np.diag_indices(q)] *= (right / (1 - right)) / (usual / (1 - usual))
            matrices.append(own + pull * prior / prior.sum(axis=1, keepdims=True))
        P = np.tile(1 + P[sorted({i for i, _, _ in votes})].sum(axis=0), (n, 1))
        for i, j, c in votes:
            one = counts[j, :, c] / counts[j, :, c].sum()
            P[i] *= (matrices[j][:, c] - one) / (matrices[j].sum(axis=1) - one)
        P /= P.sum(axis=1, keepdims=True)
    return P


def least_on_simplex(loss, allowed, constraints=()):
    """The minimum over rows that sum to 1, and are 0 where they are not allowed."""
    shape = allowed.shape
    sums = LinearConstraint(np.kron(np.eye(shape[0]), np.ones(shape[1])), 1, 1)
    found = minimize(
        lambda flat: loss(flat.reshape(shape)),
        (allowed / allowed.sum(axis=1, keepdims=True)).ravel(),
        method="SLSQP",
        bounds=[(0, float(top)) for top in allowed.ravel()],
        constraints=[sums, *constraints],
        options={"ftol": 1e-13, "maxiter": 1000},
    )
    return found.x.reshape(shape), found.fun


def gaussian_kernel(A, X):
    sigma = np.mean([np.linalg.norm(a - b) for i, a in enumerate(X) for b in X[:i]])
    return np.array([[np.exp(-np.sum((a - x) ** 2) / (2 * sigma**2)) for x in X] for a in A])


def kernel_regression(K, P, ridge):
    """SURE's Eq. 6."""
    m, one = len(K), np.ones((len(K), 1))
    A = np.linalg.solve(K + ridge * np.eye(m) - one @ one.T @ K / m, P - one @ one.T @ P / m)
    return A, ((P.T @ one - A.T @ K.T @ one) / m).T


def sure(X, Y, lam, beta, steps, queries):
    """Algorithm 1, with the exact Eq. 9: one quadratic programme for each candidate."""
    K, P, q = gaussian_kernel(X, X), Y.astype(float), Y.shape[1]

    def row(out, allowed, j):
        is_greatest = LinearConstraint(np.delete(np.eye(q)[j] - np.eye(q), j, axis=0), 0)
        return least_on_simplex(
            lambda p: np.sum((p - out) ** 2) - lam * p[0, j], allowed[None], [is_greatest]
        )

    for _ in range(steps):
        A, b = kernel_regression(K, P, beta)
        for i, out in enumerate(K @ A + b):
            tried = [row(out, Y[i], j) for j in np.flatnonzero(Y[i])]
            P[i] = min(tried, key=lambda found: found[1])[0]
    A, b = kernel_regression(K, P, beta)
    return P, gaussian_kernel(queries, X) @ A + b


def pl_aggd(X, Y, k, mu, gamma, lam, steps, queries):
    n, K = len(X), gaussian_kernel(X, X)

    def graph(parts):
        """Eq. 1 and 7. Column j rebuilds row j."""
        S = np.zeros((n, n))
        for j in range(n):
            near = nearest(X, X[j], k, leave_out=j)
            S[near, j] = least_on_simplex(
                lambda s, j=j, near=near: sum(
                    w * np.sum((Z[j] - s @ Z[near]) ** 2) for w, Z in parts
                ),
                np.ones((1, k), bool),
            )[0]
        return S

    S = graph([(1, X)])
    F = least_on_simplex(lambda F: np.sum((F - S.T @ F) ** 2), Y)[0]  # Eq. 2
    for _ in range(steps):
        A, b = kernel_regression(K, F, lam)
        H, S = K @ A + b, graph([(mu, F), (gamma, X)])
        F = least_on_simplex(  # Eq. 8
            lambda F, H=H, S=S: np.sum((H - F) ** 2) + mu * np.sum((F - S.T @ F) ** 2), Y
        )[0]
    A, b = kernel_regression(K, F, lam)
    return F, gaussian_kernel(queries, X) @ A + b


def ipal_edges(X, k, mutual):
    W, near = np.zeros((len(X), len(X))), [nearest(X, x, k, i) for i, x in enumerate(X)]
    for i, x in enumerate(X):
        sigma = np.mean([np.linalg.norm(x - X[j]) for j in near[i]])
        kept = [j for j in near[i] if i in near[j] or not mutual] or near[i]
        W[i, kept] = [np.exp(-np.sum((x - X[j]) ** 2) / sigma**2) for j in kept]
    return W / W.sum(axis=1, keepdims=True)


def deep_training(method, layers, Z, Y, steps, rate, decay, pop):
    """Adam on all the rows, so that a step is a pass. `pop` is (warm-up, window, θ, growth)."""
    Y, W, seen, (warm_up, window, theta, growth) = Y.copy(), Y / Y.sum(1)[:, None], [], pop
    cuts = np.cumsum([layer.size for layer in layers])[:-1]
    flat = np.concatenate([layer.ravel() for layer in layers])

    def scores(flat):
        U, V, b = (a.reshape(c.shape) for a, c in zip(np.split(flat, cuts), layers, strict=True))
        return np.maximum(Z @ U, 0) @ V + b

    def loss(flat):
        g = softmax(scores(flat), axis=1)
        rows = np.log((g * Y).sum(axis=1)) if method == "cc" else (W * np.log(g)).sum(axis=1)
        return -rows.mean()

    first = second = 0
    for t in range(1, steps + 1):
        slope = numeric_gradient(loss, flat) + decay * flat
        first, second = 0.9 * first + 0.1 * slope, 0.999 * second + 0.001 * slope**2
        flat = flat - rate * first / (1 - 0.9**t) / (np.sqrt(second / (1 - 0.999**t)) + 1e-8)
        f = scores(flat)
        seen.append(g := softmax(f, axis=1))
        if method == "cavl":
            W = np.eye(Y.shape[1])[np.where(Y, np.abs(f - 1) * f, -np.inf).argmax(axis=1)]
        else:
            W = g * Y / (g * Y).sum(axis=1, keepdims=True)
        if method == "pop" and t >= warm_up:
            mean, before = np.mean(seen[-window:], axis=0) * Y, Y.sum()
            Y &= mean >= theta * mean.max(axis=1, keepdims=True)
            theta *= 1 + growth * (Y.sum() == before and theta < 0.4)
    return g, Y
