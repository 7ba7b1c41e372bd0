"""The parts of the Homework page: doing a sheet, setting one, and marking a class."""
