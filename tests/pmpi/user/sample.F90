! Two ranks pass and gather complex numbers, through the binding that the compiler's -D names.
! It stops with an error unless they arrive within 0.01, with the right count.
program sample
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if defined(HEADER)
  include 'mpif.h'
#endif
#if defined(F08)
  type(MPI_Request) :: requests(1)
  type(MPI_Message) :: message
  type(MPI_Status) :: status
#else
  integer :: requests(1), message, status(MPI_STATUS_SIZE)
#endif
  integer, parameter :: n = 50000
  complex(8), save :: sent(n), got(2 * n)
  integer :: rank, count, which, i, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do i = 1, n  ! the compiler would take seconds over an array constructor
    sent(i) = cmplx(sin(i * 1d-3), 9 + cos(i * 1d-3), 8)
  end do
  if (rank == 0) then
    call MPI_Send(sent, n, MPI_DOUBLE_COMPLEX, 1, 0, MPI_COMM_WORLD, error)
    call MPI_Isend(sent, n, MPI_DOUBLE_COMPLEX, 1, 0, MPI_COMM_WORLD, requests(1), error)
    call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, error)
  else
    call MPI_Irecv(got, 2 * n, MPI_DOUBLE_COMPLEX, 0, 0, MPI_COMM_WORLD, requests(1), error)
    call MPI_Waitany(1, requests, which, status, error)
    call check()
    call MPI_Mprobe(0, 0, MPI_COMM_WORLD, message, status, error)
    call MPI_Mrecv(got, 2 * n, MPI_DOUBLE_COMPLEX, message, status, error)
    call check()
  end if
  call MPI_Gather(sent, n, MPI_DOUBLE_COMPLEX, got, n, MPI_DOUBLE_COMPLEX, 1, MPI_COMM_WORLD, error)
  if (rank == 1) call check()
  call MPI_Finalize(error)

contains

  subroutine check()
    call MPI_Get_count(status, MPI_DOUBLE_COMPLEX, count, error)
    if (count /= n) error stop 'wrong count'
    if (.not. all(abs(real(got(:n) - sent)) <= 1d-2)) error stop 'wrong real part'
    if (.not. all(abs(aimag(got(:n) - sent)) <= 1d-2)) error stop 'wrong imaginary part'
    got = 0
  end subroutine
end program
