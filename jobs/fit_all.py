"""Read a plan, fit everything in it, and publish: `dask-submit jobs/fit_all.py [PLAN] [OPTION...]`."""

from electorate.jobs.cli.plans import fit

if __name__ == "__main__":
    fit(prog_name="dask-submit jobs/fit_all.py")
