"""The public names. Type checkers read this list, and `__init__.py` loads from it."""

from .clouds.collection import Clouds as Clouds
from .clouds.comparison import Comparison as Comparison
from .clouds.dmine.generators import make_fintime as make_fintime
from .clouds.dmine.generators import make_gaussians as make_gaussians
from .clouds.findings import Findings as Findings
from .clouds.regions import Region as Region
from .core.cluster import on_cluster as on_cluster
from .core.errors import InputError as InputError
from .core.errors import LimitError as LimitError
from .core.errors import Notice as Notice
from .estimators.cloud_clusterer import CloudClusterer as CloudClusterer
from .estimators.cloud_contrast import compare as compare
from .estimators.cloud_contrast import explain as explain
from .estimators.cloud_embedding import CloudEmbedding as CloudEmbedding
from .estimators.cloud_embedding import pairwise_divergence as pairwise_divergence
from .estimators.cloud_index import CloudIndex as CloudIndex
from .estimators.cloud_input import read_clouds as read_clouds
from .estimators.cloud_learners import CloudClassifier as CloudClassifier
from .estimators.cloud_learners import CloudRegressor as CloudRegressor
from .estimators.cloud_miner import CloudMiner as CloudMiner
from .estimators.cloud_outliers import CloudOutlierDetector as CloudOutlierDetector
from .estimators.cloud_stream import CloudStream as CloudStream
from .estimators.dmine import DMine as DMine
from .estimators.saving import load as load
from .estimators.surface import SurfaceRegressor as SurfaceRegressor
from .estimators.surface_classifier import SurfaceClassifier as SurfaceClassifier
from .estimators.surface_findings import review as review
from .estimators.wavelet_smoother import WaveletSmoother as WaveletSmoother
from .report import figures as figures
from .report import write_report as write_report
from .tables.options import ReadOptions as ReadOptions

__version__: str
