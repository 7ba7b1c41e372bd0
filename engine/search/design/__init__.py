"""Turn a study's rows into independent rows of equal weight for the search, and add its categories to the graph
afterwards.
"""
