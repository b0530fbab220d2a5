"""Boundary files: GeoJSON, shapefiles (loose or zipped) and GeoPackages."""

import io
import re
import warnings
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError, UsageError
from electorate.jobs.inputs.columns import ROW, Column
from electorate.jobs.inputs.files import Files
from electorate.jobs.inputs.formats import frame_sheet
from electorate.jobs.inputs.frames import stacked
from electorate.jobs.inputs.packing import ZIP, chosen_part, content_of, decompressed, members, opened_zip
from electorate.jobs.inputs.problems import about, damage_reported, reject
from electorate.jobs.inputs.reader import FRAME_LABEL, Inputs
from electorate.jobs.inputs.selection import Request
from electorate.jobs.inputs.source import Source

LONGITUDE_LATITUDE = 4326
# GDAL would follow a pipeline, or a link to a coordinate system, to other files and to URLs.
_POINTS_ELSEWHERE = re.compile(rb'gdal_streamed_alg|"crs"\s*:\s*\{[^}]{0,999}"(?i:href|url)"')


def require_geopandas() -> Any:
    try:
        import geopandas
    except ImportError:
        raise UsageError('Shapes need GeoPandas. Install it with: pip install "electorate[geo]"') from None
    return geopandas


def read_shapes(inputs: Inputs, source: Source, key: str) -> pd.DataFrame:
    """Boundaries as `key` (text) and `geometry` (WKB, in longitude and latitude). Needs the geo extra."""
    found = read_features(inputs, source, [Column(key)])
    if not any_areas(found["geometry"]):
        reject(found, "the shapes are points or lines, which a map cannot fill. Give polygons.")
    return found[[key, "geometry"]]


def read_features(inputs: Inputs, source: Source, columns: Sequence[Column]) -> pd.DataFrame:
    """Like `Inputs.table` for a file of shapes, with `geometry` added. Features are numbered from 1."""
    if isinstance(source.path, pd.DataFrame):
        layers = {FRAME_LABEL: source.path}
    else:
        labels = inputs.files.expand(source.path)
        layers = {label: read_layer(label, inputs.files, source.sheet) for label in labels}
    geometries = [as_wkb(label, layer) for label, layer in layers.items()]
    sheets = [
        (frame_sheet(label, layer.drop(columns=geometry.name)), columns)
        for (label, layer), geometry in zip(layers.items(), geometries, strict=True)
    ]
    frames = [
        frame.assign(geometry=geometry.to_numpy()[frame[ROW] - 2], **{ROW: frame[ROW] - 1})
        for frame, geometry in zip(inputs.gather(sheets, Request(source)), geometries, strict=True)
    ]
    found = stacked(frames)
    shapeless = found["geometry"].isna()
    if shapeless.all():
        reject(found, "there is no readable shape. Export the file again.")
    if shapeless.any():
        inputs.audit.warn(about(found[shapeless], "there is no readable shape, so it was left out."))
    return inputs.audit.exclude(found, shapeless, "no shape").reset_index(drop=True)


def holds_shapes(label: str, files: Files, member: str | None) -> bool:
    """Whether a file, or the chosen or any file of a zip archive, is named as one of shapes."""
    names = [label]
    if label.lower().endswith(".zip") and (content := files.content(label)).startswith(ZIP):
        with opened_zip(label, io.BytesIO(content)) as archive:
            names = [member] if member else members(archive)
    return any(name.lower().endswith((".shp", ".geojson", ".gpkg")) for name in names)


def read_layer(label: str, files: Files, member: str | None) -> Any:
    """A GeoDataFrame from a file and its sidecars. `member` picks one from a zip archive."""
    parts = {part: files.content(part) for part in files.parts(label)}
    geopandas = require_geopandas()
    content = content_of(decompressed(label, io.BytesIO(parts[label])))
    if content.startswith(ZIP):
        with opened_zip(label, io.BytesIO(content)) as archive:
            parts = {name: archive.read(name) for name in members(archive)}
        layers = [name for name in parts if re.search(r"\.(shp|geojson|json|gpkg)$", name, re.I)]
        chosen = chosen_part(label, layers or list(parts), member)
        content, stem = parts[chosen], chosen.rpartition(".")[0]
        parts = {name: parts[name] for name in parts if name.startswith(f"{stem}.")}
    content = content.removeprefix(b"\xef\xbb\xbf")
    if content.startswith(b"\x00\x00\x27\x0a"):
        content = _zipped_shapefile(label, parts)
    elif not re.match(rb"SQLite format 3|\s*\{", content) or _POINTS_ELSEWHERE.search(content):
        raise InputError(
            f"{label}: this is not self-contained GeoJSON, a shapefile or a GeoPackage. Save it as one."
        )
    with damage_reported(label, "file of shapes"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*non conformant file extension")
        return geopandas.read_file(io.BytesIO(content))


def _zipped_shapefile(label: str, parts: Mapping[str, bytes]) -> bytes:
    by_ending = {name.rpartition(".")[2].lower(): content for name, content in parts.items()}
    if absent := [f".{ending}" for ending in ("shx", "dbf") if ending not in by_ending]:
        raise InputError(
            f"{label}: its {' and '.join(absent)} file is missing. Keep a shapefile's parts together."
        )
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for ending, content in by_ending.items():
            archive.writestr(f"shapes.{ending}", content)
    return packed.getvalue()


def as_wkb(label: str, shapes: Any) -> "pd.Series[Any]":
    """A table's shapes in longitude and latitude, under their column's name. An empty one is missing."""
    geometry = _geometry(label, shapes).reset_index(drop=True)
    if geometry.crs is not None:
        with damage_reported(label, "file's coordinate system"):
            geometry = geometry.to_crs(LONGITUDE_LATITUDE)
    # Alaska's islands are sometimes drawn past 180 degrees.
    if (np.abs(geometry.total_bounds) > [360, 90, 360, 90]).any():
        raise InputError(
            f"{label}: the coordinates are not longitudes and latitudes, and the file does not say what they "
            "are. Add its .prj file, or save it with its coordinate system."
        )
    return pd.Series(geometry.to_wkb().where(~geometry.is_empty), dtype=object, name=geometry.name)


def any_areas(wkb: "pd.Series[Any]") -> bool:
    return bool(require_geopandas().GeoSeries.from_wkb(wkb).area.any())


def _geometry(label: str, shapes: Any) -> Any:
    geopandas = require_geopandas()
    if isinstance(shapes, geopandas.GeoDataFrame) and shapes.active_geometry_name:
        return shapes.geometry
    if "geometry" not in shapes:
        raise InputError(f'{label}: there are no shapes. Give a GeoDataFrame, or WKB in a column "geometry".')
    with damage_reported(label, "geometry column"):
        return geopandas.GeoSeries.from_wkb(shapes["geometry"]).rename("geometry")
