"""Jobs, the processes that run them, and the store that keeps users' work. Nothing here knows of Streamlit."""

from explorer.service.job import Job
from explorer.service.spec import Cost, Spec, costs, summarised

__all__ = ["Cost", "Job", "Spec", "costs", "summarised"]
