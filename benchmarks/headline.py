"""The README's table. Its figures are cells of the manual's tables, so the two cannot disagree."""

from collections.abc import Mapping

from benchmarks.figures import markdown


def cell(text: str, row: str, column: str) -> str:
    """In the table that has this column, of the one row that begins with these cells. Only its first figure is kept."""
    (found,) = (
        dict(zip(header.strip("| ").split(" | "), line[2:-2].split(" | "), strict=True))[column]
        for header, *lines in (part.splitlines() for part in text.split("\n\n"))
        for line in lines
        if f"| {column} |" in header and line.startswith(f"| {row} |")
    )
    return found.partition(";")[0]


def headline(blocks: Mapping[str, str]) -> str:
    def pair(name: str, row: str, ours: str, theirs: str, rival: str = "") -> tuple[str, str]:
        return cell(blocks[name], row, ours), f"{rival or theirs}: {cell(blocks[name], row, theirs)}"

    def down(name: str, column: str, ours: str, theirs: str, rival: str = "") -> tuple[str, str]:
        return cell(blocks[name], ours, column), f"{rival or theirs}: {cell(blocks[name], theirs, column)}"

    us, random = "Hidden Causes", "random | 5,000 | squared-exponential"
    hidden = "a hidden confounder with three indicators, and up to three measured confounders, with a time order"
    rows = {
        "Simulated: F1 of the edges in random graphs with latent variables, 5,000 rows": pair(
            "discovery_accuracy.assumptions_met", random, us, "RLCD", "causal-learn's RLCD"
        ),
        "Simulated: the same with modest effects, 2,000 rows": pair(
            "discovery_accuracy.realistic_peers", "modest effects | 2,000", us, "RLCD"
        ),
        "Simulated: time to search a table of 8 columns and 5,000 rows": down(
            "discovery_speed.times",
            "median time",
            "Case 2, 5,000 rows",
            "for comparison, RLCD on Case 2, 5,000 rows",
            "RLCD",
        ),
        "Simulated: 95% intervals that hold the true effect, under a hidden confounder": pair(
            "effect_coverage.beside_lingam", hidden, us, "DirectLiNGAM", "lingam's DirectLiNGAM"
        ),
        "Simulated: correlation of recovered hidden sources with the true ones": pair(
            "crl_recovery.scores", "Fig. 1c", "conditional MCC", "linear baseline", "linear ICA"
        ),
        "Real: links that point forwards in time, in tables whose time order is withheld": pair(
            "real_tables.time_order", "links between tiers that follow time", us, "DirectLiNGAM"
        ),
        "Real: F1 of the links in Sachs et al.'s protein data": down(
            "real_tables.sachs", "skeleton F1, median", us, "BOSS on normal scores"
        ),
        "Real: agreement of the factors with questionnaires' scoring keys (adjusted Rand index)": pair(
            "real_tables.questionnaires", "mean", "by factor", "oblimin", "factor analysis with oblimin"
        ),
    }
    return markdown([("data and measure", us, "for comparison"), *((title, *cells) for title, cells in rows.items())])
