"""Attention weights of a sentence and of its reversal, under a causal mask."""

import matplotlib.pyplot as plt
import torch

from posenc.plotting import UNSIGNED, panels

embedding = {"dog": [1.0, 0.2], "bites": [0.6, 1.1], "man": [-0.5, 0.9]}
later = torch.ones(3, 3, dtype=torch.bool).triu(1)
figure, both = panels(2, height=2.5)
for axes, text in zip(both, ["dog bites man", "man bites dog"], strict=True):
    words = text.split()
    x = torch.tensor([embedding[word] for word in words])
    scores = (x @ x.T / 2**0.5).masked_fill(later, -torch.inf)
    weights = scores.softmax(dim=-1).masked_fill(later, torch.nan)
    axes.imshow(weights, cmap=UNSIGNED, vmin=0, vmax=3, aspect=0.6)
    for m, n in later.nonzero():
        axes.text(n, m, "hidden", ha="center", va="center", style="italic")
    for m, n in (~later).nonzero():
        label = f"{weights[m, n]:.2f}"
        axes.text(n, m, label, ha="center", va="center", color=UNSIGNED(1.0))
    axes.set_xticks(range(3), words)
    axes.set_yticks(range(3), words)
    axes.set(title=f"“{text}”, causal mask", xlabel="key", ylabel="query")
plt.show()
