# The public interface. Each name is imported when it is first used.
from . import plots as plots
from ._audit.audit import audit as audit
from ._audit.verify import Verification as Verification
from ._audit.verify import verify as verify
from ._bench.bench import bench as bench
from ._certificate.certificate import Certificate as Certificate
from ._certificate.certificate import certify as certify
from ._certificate.point import Point as Point
from ._compare.compare import compare as compare
from ._driver.path import path as path
from ._driver.separability import separability as separability
from ._driver.solution import Solution as Solution
from ._driver.solution import Status as Status
from ._driver.solve import solve as solve
from ._estimators.classifiers import SVC as SVC
from ._estimators.search import PathSearchCV as PathSearchCV
from ._estimators.svm import SVM as SVM
from ._exceptions import InputError as InputError
from ._exceptions import NotSeparableError as NotSeparableError
from ._exceptions import SolverFailure as SolverFailure
from ._exceptions import UncertifiedWarning as UncertifiedWarning
from ._exceptions import UnsupportedProblem as UnsupportedProblem
from ._formulations.dual import dual as dual
from ._formulations.primal import primal as primal
from ._io.models.store import load as load
from ._io.models.store import save as save
from ._io.reader import read as read
from ._penalties.outer import Exp as Exp
from ._penalties.outer import Huber as Huber
from ._penalties.outer import Power as Power
from ._penalties.penalties import General as General
from ._problem.problem import Problem as Problem
from ._solvers.contract import Attempt as Attempt
from ._solvers.contract import Limits as Limits
from ._solvers.contract import Solver as Solver

__version__: str
