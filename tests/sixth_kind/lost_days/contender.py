"""Linear discriminant analysis as a severity contender."""

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from training.kinds.severity.contenders import Contender
from training.kinds.severity.fitted import Fitted, by_class
from training.search.spaces import Range


def fit(params, problem):
    model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=params["shrinkage"])
    model.fit(problem.inputs, problem.truth)
    arrays = {"weights": by_class(model.coef_.T), "bias": by_class(model.intercept_[None])[0]}
    return Fitted(lambda inputs: by_class(model.decision_function(inputs)), lambda: arrays)


DISCRIMINANT = Contender(fit, cost=1, most_rows=50_000, tuned={"shrinkage": Range(0.2, 0.01, 1)})
