"""Tests for the number of modes."""

from simstudy.modality import dip, silverman

COMPONENTS = (
    dip.Dip,
    silverman.Silverman,
)
