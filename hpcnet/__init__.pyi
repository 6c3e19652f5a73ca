# What __init__.py exports lazily, for editors and type checkers.

from hpcnet.cluster.elastic import slurm_cluster as slurm_cluster
from hpcnet.errors import InputError as InputError
from hpcnet.phenotype.estimator import PhenotypeClassifier as PhenotypeClassifier
from hpcnet.pipeline.demo import demo as demo
from hpcnet.pipeline.drivers import drivers as drivers
from hpcnet.pipeline.evaluate import evaluate as evaluate
from hpcnet.pipeline.importing import import_study as import_study
from hpcnet.pipeline.network import network as network
from hpcnet.pipeline.phenotype import phenotype as phenotype
from hpcnet.pipeline.predict import predict as predict
from hpcnet.pipeline.report import export as export
from hpcnet.pipeline.report import report as report
from hpcnet.pipeline.result import open_run as open_run
from hpcnet.pipeline.scan import scan as scan
from hpcnet.pipeline.sem import sem as sem
from hpcnet.pipeline.signature import signature as signature
from hpcnet.pipeline.simulate import simulate as simulate
from hpcnet.pipeline.status import status as status
from hpcnet.study.store import open_study as open_study

__version__: str
