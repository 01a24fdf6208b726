"""Support vector machines with a proof of how near the optimum each answer is.

The names in ``__init__.pyi`` are the whole public interface. They load on first use, so that the
command line starts quickly and native fits do not wait for cvxpy.
"""

import lazy_loader

from svmqp import _pickles

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.2.0"

_pickles.register_old_modules()
