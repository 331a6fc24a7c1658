"""The two papers' formulas, slowly and literally. Nothing here imports plframe."""

import numpy as np
from scipy.optimize import nnls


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
