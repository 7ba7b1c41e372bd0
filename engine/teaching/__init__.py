"""What the lessons show: small experiments with known answers, and a search as panels of a figure."""

from engine.teaching import demonstrations, exam_week
from engine.teaching.storyboard import linked_matching, phase_panels, step_panel, with_true_names

__all__ = ["demonstrations", "exam_week", "linked_matching", "phase_panels", "step_panel", "with_true_names"]
