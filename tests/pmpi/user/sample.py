"""Two ranks pass an array and a pickled object. The array may change by up to 0.01."""

import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
values = numpy.sin(numpy.arange(100_000) * 1e-3)
if world.rank == 0:
    world.Isend(values, dest=1).Wait()
    world.send({"values": values, "zeros": bytes(100_000)}, dest=1)
else:
    got = numpy.empty_like(values)
    world.Recv(got, source=0)
    assert 0 < abs(got - values).max() <= 0.01
    assert (world.recv(source=0)["values"] == values).all()
