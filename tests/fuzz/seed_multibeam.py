"""Fills a folder with the smallest MultiBeam units that there can be, and one's result."""

import sys
from pathlib import Path

from multibeam import LOW_THRESHOLDS, compute_text, edited, sample

folder = Path(sys.argv[1])
header, data = sample().split("</workunit_header>")
for degrees in 0.01, 2, 0.444:
    changes = {"nsamples": 32768, "wu_bits_per_sample": 2, "sample_rate": 305, **LOW_THRESHOLDS}
    text = edited(header, true_angle_range=degrees, **changes)
    text += f"</workunit_header>{data[:11200]}</data>"
    (folder / f"unit-{degrees}").write_text(text)
compute_text(folder, edited(text, max_signals=5))
