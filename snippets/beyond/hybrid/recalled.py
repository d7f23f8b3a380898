from collections import defaultdict
from statistics import mean

from posenc import alibi_slopes, load_results

result = load_results("recall")
names = {
    "none": "NoPE",
    "sinusoid": "Sinusoid",
    "learned": "Learned",
    "t5": "T5",
    "alibi": "ALiBi",
    "rope": "RoPE",
    "hybrid": "Hybrid",
    "hybrid, no window": "Hybrid, no window",
    "hybrid, global rope": "Hybrid, global RoPE",
}
right, steps, cropped = defaultdict(list), defaultdict(list), []
for row in result["rows"]:  # one for each scheme, seed and length
    scheme, asked = row["scheme"], sum(row["asked"])
    right[scheme, row["length"]].append(100 * sum(row["right"]) / asked)
    steps[scheme].append(sum(row["steps"]))
    learned = row["validation"][-1] >= result["settings"]["learned"]
    assert learned == (scheme != "none")
    if row["length"] == 4096:
        cropped.append(100 * row["right_cropped"] / asked)
        if scheme in ("alibi", "hybrid"):  # also in the farthest quarter
            assert row["right"][-1] > 0.9 * row["asked"][-1]

print("| Model | 64 | 1,024 | 4,096 | Steps |\n|---|--:|--:|--:|--:|")
for scheme, name in names.items():
    cells = [right[scheme, length] for length in (64, 1024, 4096)]
    text = [f"{mean(x):.0f} ± {(max(x) - min(x)) / 2:.0f}" for x in cells]
    print(f"| {name} | {' | '.join(text)} | {max(steps[scheme]):,} |")

for scheme in names:
    far = right[scheme, 4096]
    assert min(far) > 95 if scheme in ("alibi", "hybrid") else max(far) < 40
    print(f"{scheme} far: {mean(far):.0f}%")
for scheme in ("hybrid, no window", "hybrid, global rope", "t5"):
    assert min(right[scheme, 256]) > max(right["rope", 256])
for scheme in ("sinusoid", "learned"):
    assert max(right[scheme, 128]) < 70 < min(right["rope", 128])
assert max(cropped) < 20
assert mean(steps["alibi"]) > mean(steps["hybrid"])
print(f"none near: {mean(right['none', 64]):.0f}%")
print(f"none steps: {max(steps['none']):,}")
print(f"cropped: {mean(cropped):.0f}%")
print(f"alibi penalty: {4096 * alibi_slopes(2).min():.0f}")
print(f"minutes: {result['seconds'] / 60:.0f}")
print(f"cpu: {result['hardware']['cpu']}")
