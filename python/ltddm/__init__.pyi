from . import datasets as datasets
from . import errors as errors
from . import io as io
from .data.events import Events as Events
from .data.reading import read as read
from .data.reading import read_trials as read_trials
from .forecast.forecaster import Forecaster as Forecaster
from .forecast.results import Change as Change
from .forecast.results import Forecast as Forecast
from .loading import load as load
from .metrics import Score as Score
from .metrics import score as score
from .metrics import ste as ste
from .network.estimators import LTDDM as LTDDM
from .network.estimators import TDDM as TDDM
from .plots.forecasts import plot_counts as plot_counts
from .plots.forecasts import plot_forecast as plot_forecast
from .plots.gains import plot_gains as plot_gains
from .plots.raster import plot as plot

__version__: str
