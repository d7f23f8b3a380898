"""Where a new query and the cached keys appear to be, with and without bugs."""

import matplotlib.pyplot as plt

from posenc.plotting import COLORS, FAINT, panels

m, keys = 5, range(5)
cases = {
    "Correct": (m, list(keys)),
    "Positions restarted at zero": (0, list(keys)),
    "Cached keys rotated again": (m, [2 * n for n in keys]),
}
figure, (axes,) = panels(height=3.1)
for row, (name, (query, places)) in enumerate(cases.items()):
    y = -row
    axes.axhline(y, color=FAINT, zorder=0)
    axes.text(-0.4, y + 0.4, name, fontweight="bold")
    axes.plot(places, [y] * 5, "o", color=COLORS["k"], ms=8)
    axes.plot(query, y + 0.2, "v", color=COLORS["q"], ms=9)
    axes.text(query + 0.25, y + 0.2, "query", va="center")
    for n, place in enumerate(places):
        axes.text(place, y - 0.13, f"$k_{n}$", ha="center", va="top")
axes.set(xlim=(-0.5, 8.5), ylim=(-2.45, 0.65), yticks=[], xticks=range(9))
axes.set_xlabel("position that the rotation encodes (tokens)")
axes.spines["left"].set_visible(False)
plt.show()
