"""What the terms of each topic mean, for a student who has had one lesson."""

PHASES = """\
- A **unit** is a measured variable, or a latent that has been found. It is **active** until it is placed under its \
parents. Active units have a thick outline.
- **Phase I** places a **leaf**: a unit that causes no active unit, and whose parents are all active. The move must \
name all its parents, and nothing else.
- **Phase II** finds a latent from its **pure children**: active units that have that latent as their only parent, \
and cause no active unit.
- **Exact tests** never err, so you can read every answer off the arrows."""

IDENTIFIABILITY = """\
- A graph is **identifiable** if the search can find every latent and every arrow from the measured variables.
- The search works from the leaves upwards. It can **place** a variable once its children are placed and its parents \
are measured or found.
- To be found, a latent needs two **pure children**. A child is pure if the latent is its only parent, and its own \
children can all be placed first. A latent that has been found can be a pure child too."""

_PATHS = """\
- A **path** follows arrows in either direction. A chain (a → b → c) or a fork (a ← b → c) blocks it if b is \
**given**, that is, held fixed.
- A **collider** (a → b ← c) blocks it unless b is given, or a **descendant** of b: something that b causes."""

SEPARATION = f"""\
- Two variables are **independent** if every path between them is blocked.
{_PATHS}"""

AUXILIARIES = f"""\
- The **latent sources** are the circles. An **auxiliary** is a box that is given.
- Two latents are in the same **group** if an open path joins them, or joins each to another of the group.
{_PATHS}"""
