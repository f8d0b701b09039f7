"""What a fitted surface says about its own data."""

from wavemine.estimators.surface import SurfaceRegressor
from wavemine.estimators.surface_classifier import SurfaceClassifier
from wavemine.estimators.surface_labels import labelled_source
from wavemine.surfaces.findings import SurfaceFindings, gather_findings
from wavemine.tables import Table


def surface_findings(
    model: SurfaceRegressor | SurfaceClassifier, table: Table
) -> list[SurfaceFindings]:
    """One for each surface of a model that has just been fitted on `table`."""
    target = str(table.roles.target)
    if isinstance(model, SurfaceRegressor):
        return [gather_findings(target, model.model_, model.held_out_, table)]
    data = labelled_source(model, table, None)
    surfaces = zip(model.surface_classes_.tolist(), model.model_, model.held_out_, strict=True)
    return [
        gather_findings(f"{target} = {label}", surface, held_out, data.one_against_rest(label))
        for label, surface, held_out in surfaces
    ]
