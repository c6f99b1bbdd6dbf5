"""Speed and memory as ratios to peers. Run `uv run python -m benchmarks` on an idle machine."""
