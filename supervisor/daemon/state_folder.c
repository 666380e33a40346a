/* Finding, locking and reaching into the state folder. */
#include "daemon/state_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#define SERVICE_FOLDER "/var/lib/crunchbox"
/* systemd keeps this for as long as the service runs. */
#define SERVICE_SIGN "/run/crunchbox"
#define SOCKET_FILE "control.sock"
#define CONNECT_WAIT_SEC 10

char *state_folder_choose(const char *given)
{
    const char *xdg = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");

    if (given)
        return path_absolute(given);
    if (geteuid() == 0 || access(SERVICE_SIGN, F_OK) == 0)
        return xstrdup(SERVICE_FOLDER);
    if (xdg && xdg[0] == '/')
        return path_resolve(xdg, "crunchbox");
    if (!home || home[0] != '/') {
        const struct passwd *user = getpwuid(geteuid());

        home = user ? user->pw_dir : "/";
    }
    return path_resolve(home, ".local/state/crunchbox");
}

int state_folder_lock(const char *folder, char **error)
{
    CLEANUP(freep) char *path = path_resolve(folder, "lock");
    /* Unlike flock(), this kind is not shared with a child between its fork and its exec. */
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    int r = file_make_folders(folder, 0755);

    CLEANUP(closep) int fd = r < 0 ? -1 : open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail(error, -EIO, "cannot use the state folder %s: %s; name another with --state",
                    folder, strerror(r < 0 ? -r : errno));
    if (fcntl(fd, F_SETLK, &lock) == 0)
        return TAKE_FD(fd);
    if ((errno != EAGAIN && errno != EACCES) || fcntl(fd, F_GETLK, &lock) < 0)
        return fail(error, -EIO, "cannot lock %s: %s", path, strerror(errno));
    return fail(error, -EBUSY,
                "another crunchbox (pid %d) is already running on %s; stop it, or name another "
                "folder with --state",
                (int)lock.l_pid, folder);
}

/* Calls bind() or connect(). An address holds 107 bytes, so a longer path goes through /proc. */
static int use_address(int fd, const char *folder,
                       int (*call)(int, __CONST_SOCKADDR_ARG, socklen_t))
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t room = sizeof(address.sun_path);
    CLEANUP(closep) int folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (folder_fd < 0)
        return -errno;
    if ((size_t)snprintf(address.sun_path, room, "%s/" SOCKET_FILE, folder) >= room)
        snprintf(address.sun_path, room, "/proc/self/fd/%d/" SOCKET_FILE, folder_fd);
    return call(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ? -errno : 0;
}

int state_folder_listen(const char *folder, char **error)
{
    CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    state_folder_unlisten(folder);

    mode_t mask = umask(0177);
    int r = fd < 0 ? -errno : use_address(fd, folder, bind);
    umask(mask);
    if (r == 0 && listen(fd, SOMAXCONN) < 0)
        r = -errno;
    if (r < 0)
        return fail(error, r, "cannot make %s/" SOCKET_FILE ": %s", folder, strerror(-r));
    return TAKE_FD(fd);
}

void state_folder_unlisten(const char *folder)
{
    CLEANUP(freep) char *path = path_resolve(folder, SOCKET_FILE);

    unlink(path);
}

int state_folder_connect(const char *folder, char **error)
{
    CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval wait = {.tv_sec = CONNECT_WAIT_SEC};

    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &wait, sizeof(wait));

    int r = fd < 0 ? -errno : use_address(fd, folder, connect);
    if (r == -ENOENT || r == -ECONNREFUSED)
        return fail(error, -ESRCH,
                    "crunchbox is not running on %s; start it with \"crunchbox run PROFILE\", or "
                    "name its folder with --state",
                    folder);
    if (r < 0)
        return fail(error, r, "cannot reach the supervisor on %s: %s%s", folder, strerror(-r),
                    r == -EACCES ? "; try as the user that runs it" : "");
    return TAKE_FD(fd);
}
