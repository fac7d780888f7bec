// Passes one fd COUNT times within this process, and prints the microseconds that each took.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main(int argc, char **argv) {
  int pair[2], fd = memfd_create("bench", 0);
  if (argc != 2 || socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair)) return 1;
  uint64_t count = atol(argv[1]), header[3];
  struct iovec data = {header, sizeof header};
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)];
  struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

  double start = microseconds();
  for (uint64_t index = 0; index < count; index++) {
    header[0] = 0, header[1] = index, header[2] = 1;
    *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    if (sendmsg(pair[0], &message, MSG_NOSIGNAL) != sizeof header) return 1;
    if (recvmsg(pair[1], &message, MSG_CMSG_CLOEXEC) != sizeof header || header[1] != index) return 1;
    int received;
    memcpy(&received, CMSG_DATA(rights), sizeof received);
    if (close(received)) return 1;
  }
  printf("%f\n", (microseconds() - start) / count);
}
