"""The old name of `JointData`."""

from crasp.data.dataset import JointData

Pool = JointData
