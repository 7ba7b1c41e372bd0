"""The parts of the "Explore data" page. `study`, `wording`, `tables` and `report` know nothing of Streamlit's state."""
