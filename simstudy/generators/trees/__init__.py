"""Data that grow on a known tree."""

from simstudy.generators.trees import evolved, piecewise

COMPONENTS = (
    evolved.Ultrametric,
    evolved.Additive,
    evolved.Brownian,
    evolved.Dna,
    piecewise.PiecewiseConstant,
)
