"""Loss by position under each scaling, with no fine-tuning."""

import matplotlib.pyplot as plt
import torch

from posenc import load_results
from posenc.plotting import COLORS, INK, panels

rows = [row for row in load_results("interpolation")["rows"] if not row["steps"]]
middles = range(8, 256, 16)
labels = {  # and where each is written
    "none": ("unscaled", 222, 3.68),
    "linear": ("linear", 30, 2.9),
    "ntk": ("NTK", 178, 2.3),
    "yarn": ("YaRN", 220, 1.72),
}

figure, (ax,) = panels(height=3.2)
for name, (label, x, y) in labels.items():
    loss = torch.tensor([r["by_position"] for r in rows if r["scaling"] == name])
    color = COLORS["rope" if name == "none" else name]
    ax.plot(middles, loss.mean(0), color=color)
    ax.fill_between(middles, *loss.aminmax(dim=0), color=color, alpha=0.2, lw=0)
    ax.text(x, y, label, color=color, ha="right" if name == "none" else "left")
ax.axvline(64, color=INK, linewidth=1, linestyle=":")
ax.text(67, 3.95, "training length", va="top")
ax.set(xlabel="position (bytes)", ylabel="loss (nats per byte)")
ax.set(xlim=(0, 256), ylim=(1.2, 4), xticks=range(0, 257, 64))
plt.show()
