from crasp.lab.train.training_set import TrainingSet as Examples  # noqa: F401
