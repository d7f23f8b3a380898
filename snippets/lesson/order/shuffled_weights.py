"""Attention weights of a sentence and of its reversal, with no mask."""

import matplotlib.pyplot as plt
import torch

from posenc.plotting import UNSIGNED, panels

embedding = {"dog": [1.0, 0.2], "bites": [0.6, 1.1], "man": [-0.5, 0.9]}
figure, both = panels(2, height=2.5)
for axes, text in zip(both, ["dog bites man", "man bites dog"], strict=True):
    words = text.split()
    x = torch.tensor([embedding[word] for word in words])
    weights = (x @ x.T / 2**0.5).softmax(dim=-1)
    axes.imshow(weights, cmap=UNSIGNED, vmin=0, vmax=3, aspect=0.6)
    for m, n in torch.cartesian_prod(torch.arange(3), torch.arange(3)):
        label = f"{weights[m, n]:.2f}"
        axes.text(n, m, label, ha="center", va="center", color=UNSIGNED(1.0))
    axes.set_xticks(range(3), words)
    axes.set_yticks(range(3), words)
    axes.set(title=f"“{text}”, no mask", xlabel="key", ylabel="query")
plt.show()
