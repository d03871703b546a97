"""What every package needs of the machine: files, stored formats, forks, threads and warnings."""
