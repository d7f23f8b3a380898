import math

from posenc import load_results

rows = load_results("speed")["rows"]
t = {
    (r["measure"], f"{r['dtype']} {r['case']}", r["code"]): r["median"] for r in rows if "case" in r
}
ours = ("adjacent", "split-half")


def report(what, target, *results):
    cells = [text if met else f"**{text}, missed**" for text, met in results]
    print(f"| {what} | {target} | {' | '.join(cells)} |")


# Both round away from the target, so that a miss never prints as one met.
def speed_up(measure, case, code):
    ratio = t[measure, case, "transformers"] / t[measure, case, code]
    return math.floor(100 * ratio) / 100


def copies(measure, case, code):
    ratio = t[measure, case, code] / t[measure, case, "copy"]
    return math.ceil(100 * ratio) / 100


print("| What | Target | Adjacent | Split-half |\n|---|---|--:|--:|")
fresh = "fp32 prefill, fresh memory"
for name, measure in (("`Rotary`", "module time"), ("`apply_rope`", "time")):
    for case in [case for kind, case, code in t if (kind, code) == (measure, "copy")]:
        goal = 3 if case.startswith("fp32 prefill") else 1
        gains = [speed_up(measure, case, code) for code in ours]
        results = [(f"{gain:.2f}×", gain >= goal) for gain in gains]
        report(f"{name}, {case}", f"≥ {goal}×", *results)
for name, measure, case, goal in [
    ("`apply_rope`", "time", fresh, 1.5),
    ("`apply_rope`", "time", "fp32 prefill, reused memory", 1.5),
    *(("Compiled", k, c, 1.2) for k, c, code in t if (k, code) == ("compiled time", "copy")),
]:
    costs = [copies(measure, case, code) for code in ours]
    results = [(f"{cost:.2f}", cost <= goal) for cost in costs]
    report(f"{name}, {case}", f"≤ {goal} copies", *results)

errors = [r for r in rows if r["measure"] == "error"]
worst = [max(r["error"] for r in errors if r["code"] == code) for code in ours]
report("Error at 2²⁰", "≤ 1e-06", *((f"{e:.1e}", e <= 1e-6) for e in worst))
print(f"two calls: {speed_up('module time', 'fp32 decoding', 'two calls'):.2f}")
(start,) = (r for r in rows if r["measure"] == "help")
print(f"help: {start['median']:.2f}")

for code in ours:
    assert speed_up("module time", "fp32 decoding", code) > 1
assert speed_up("module time", "fp32 decoding", "two calls") < 1
for case in {case for kind, case, _ in t if kind == "compiled time"}:
    gain = {c: t["module time", case, c] / t["compiled time", case, c] for c in ours}
    assert gain["split-half"] > 1 and gain["adjacent"] < 1.25
