"""Every command on a human-sized study from PLINK files, and how their costs grow with each of its sides."""

from tests.benchmarks.harness import Row, benchmark, run_hpcnet, take_peak_memory

HUMAN = {"samples": 1000, "markers": 500_000, "genes": 20_000}
BASE = {"samples": 300, "markers": 20_000, "genes": 500}
WARM_UP = {"samples": 200, "markers": 2000, "genes": 60}
MEMORY = 4e9  # a worker's limit


def run_all(folder, *options, **size):
    """Yield each command, its measure, and how much of what was planted it found."""
    import hpcnet
    from hpcnet.pipeline.outputs import write_tsv
    from tests.benchmarks.genome import TRAIT, write_population

    planted, study = write_population(folder, **size), folder / "study.zarr"
    write_tsv(folder / "expression.tsv", planted.expression.reset_index())
    files = planted.files() | {"expression": folder / "expression.tsv"}
    yield "import", run_hpcnet("import", study, *(f"--{option}={path}" for option, path in files.items())), ""
    for command, arguments, recovered in (
        ("scan", (), eqtls_found),
        ("network", (), edges_found),
        ("sem", (), edges_found),
        ("phenotype", ("--trait", TRAIT), signature_found),
    ):
        cost = run_hpcnet(command, study, *arguments, *options, "--out", folder / command)
        yield command, cost, recovered(hpcnet.open_run(folder / command), planted)


def eqtls_found(run, planted):
    """A planted eQTL is found if its gene has a peak in its LD block."""
    true, found = (
        set(zip(table["gene"], planted.blocks[table["marker"]], strict=True))
        for table in (planted.eqtl, run.table("eqtl"))
    )
    return f"{len(true & found) / len(true):.1%} of {len(true):,} cis eQTLs"


def edges_found(run, planted):
    true, found = (
        set(zip(table["source"], table["target"], strict=True))
        for table in (planted.edges, run.table("consensus"))
    )
    right = len(true & found)
    recall, precision = right / len(true), right / max(len(found), 1)
    return f"{recall:.1%} of {len(true):,} directed edges, at precision {precision:.1%}"


def signature_found(run, planted):
    """A SNP is found if one of its LD block is in the signature."""
    true, found = (
        {planted.blocks.get(variable, variable) for variable in variables}
        for variables in (planted.signature, run.signature["variable"])
    )
    share, accuracy = len(true & found) / len(true), run.validation["accuracy"]
    return f"{share:.0%} of {len(true)} planted among {len(run.signature)}; validated accuracy {accuracy:.3f}"


def described(size):
    return "{samples:,} people x {markers:,} SNPs x {genes:,} genes".format(**size)


@benchmark("scale", default=False, cores=2)
def scale(folder):
    """On two worker processes, which Dask ends if they pass the limit. The row's memory is the driver's."""
    from distributed import Client

    list(run_all(folder / "warm", **WARM_UP))  # compiles the kernels
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=2, threads_per_worker=1, memory_limit=MEMORY, **loopback) as client:
        workers = client.run(take_peak_memory).keys()
        for command, cost, found in run_all(
            folder / "human", "--scheduler", client.scheduler.address, **HUMAN
        ):
            peaks = client.run(take_peak_memory)
            assert peaks.keys() == workers, "a worker was restarted"
            note = f"a worker's peak {max(peaks.values()) / 1e6:,.0f} MB; {found}"
            yield Row(f"{command}, {described(HUMAN)}", cost, max_memory=MEMORY, clock="wall", note=note)


@benchmark("growth", default=False)
def growth(folder):
    """Start-up is most of a small run, so the time of a tiny one is shown beside the base."""
    list(run_all(folder / "warm", **WARM_UP))
    tiny = {command: cost.cpu for command, cost, _ in run_all(folder / "tiny", **WARM_UP)}
    base = {}
    for command, cost, found in run_all(folder / "base", **BASE):
        base[command] = cost
        yield Row(
            f"{command}, {described(BASE)}", cost, note=f"a tiny run takes {tiny[command]:.1f} s; {found}"
        )
    for side, count in BASE.items():
        for command, cost, found in run_all(folder / side, **BASE | {side: 10 * count}):
            before = base[command]
            factors = f"time x {cost.cpu / before.cpu:.1f}, memory x {cost.peak / before.peak:.1f}"
            yield Row(f"{command}, ten times the {side}", cost, note=f"{factors}; {found}")
