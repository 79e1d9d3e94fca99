// The programs that take a credential in a way that its name does not give away. An option with a
// telling name, such as --password, needs no row.
#pragma once

#include <string_view>

namespace footfall::credentials {

// Where the credential is, once one of a row's options has been seen.
enum class Place {
  kValue,          // joined to the option or in the next word, as getopt reads it
  kJoined,         // -pSECRET only
  kNextWord,       // -k SECRET only
  kLastWord,       // at the end of the command
  kOracleLogon,    // in any word of the form user/password@database
  kStandardInput,  // in what is piped to the command
};

// The lists have spaces between their members.
struct ProgramRule {
  std::string_view programs;
  std::string_view options;  // or subcommands; if there are none, the rule always holds
  Place place;
  char separator = 0;        // if the value is a user and a password, what stands between them
  std::string_view until{};  // programs that it starts, whose options are their own
};

constexpr ProgramRule kProgramRules[] = {
    // The web
    {"curl", "-u -U -E --cert", Place::kValue, ':'},
    {"curl", "-b", Place::kValue},
    {"ab", "-A -P", Place::kValue, ':'},
    {"http https xh hey", "-a", Place::kValue, ':'},
    {"htpasswd mosquitto_passwd", "-b", Place::kLastWord},
    // Registries and clouds. The first row is for `docker login`, `az login` and their like.
    {"login twine", "-p", Place::kValue},
    {"kubectl oc", "--from-literal", Place::kValue, '='},
    {"secret", "-b --body", Place::kValue},
    {"vault", "login unseal", Place::kLastWord},
    {"nuget", "-k", Place::kNextWord},
    // Databases and queues
    {"mysql mysqladmin mysqlbinlog mysqlcheck mysqldump mysqlimport mysqlpump mysqlsh mysqlshow "
     "mysqlslap mariadb mariadb-admin mariadb-check mariadb-dump mariadb-import mariadb-slap",
     "-p", Place::kJoined},
    {"mysqladmin mariadb-admin", "password", Place::kNextWord},
    {"mongo mongosh mongodump mongoexport mongofiles mongoimport mongorestore mongostat mongotop "
     "cqlsh cypher-shell beeline mydumper myloader mycli",
     "-p", Place::kValue},
    {"redis-cli redis-benchmark valkey-cli valkey-benchmark keydb-cli memtier_benchmark", "-a",
     Place::kValue},
    {"redis-cli valkey-cli keydb-cli", "auth AUTH", Place::kLastWord},
    {"sqlcmd bcp osql tsql mosquitto_pub mosquitto_sub", "-P", Place::kValue},
    {"sqlplus sqlldr rman expdp impdp dgmgrl", "", Place::kOracleLogon},
    {"rabbitmqctl", "add_user change_password authenticate_user", Place::kLastWord},
    // Other machines
    {"sshpass", "-p", Place::kValue, 0, "ssh scp sftp rsync"},
    {"rdesktop ncftp ncftpget ncftpput", "-p", Place::kValue},
    {"xfreerdp xfreerdp3", "/p:", Place::kJoined},
    {"lftp", "-u --user", Place::kValue, ','},
    {"smbclient smbcacls smbget smbtree rpcclient samba-tool net winexe", "-U --user",
     Place::kValue, '%'},
    {"ldapadd ldapcompare ldapdelete ldapmodify ldapmodrdn ldappasswd ldapsearch ldapwhoami", "-w",
     Place::kValue},
    {"ldappasswd slappasswd", "-s -a", Place::kValue},
    {"ipmitool", "-P -k -y", Place::kValue},
    {"snmpget snmpgetnext snmpset snmpwalk snmpbulkget snmpbulkwalk", "-c -A -X", Place::kValue},
    // Encryption and archives
    {"openssl", "-k -K -pass -hmac -macopt", Place::kNextWord},
    {"openssl", "passwd", Place::kLastWord},
    {"ssh-keygen", "-N -P", Place::kValue},
    {"zip unzip", "-P", Place::kValue},
    {"7z 7za 7zr 7zz rar unrar", "-p -hp", Place::kJoined},
    // Accounts
    {"useradd usermod groupadd", "-p", Place::kValue},
    {"mkpasswd wpa_passphrase", "", Place::kLastWord},
    {"sudo", "-S --stdin", Place::kStandardInput},
    {"htpasswd", "-i", Place::kStandardInput},
    {"login su passwd chpasswd smbpasswd kinit cryptsetup sshpass secret base64", "",
     Place::kStandardInput},
};

}  // namespace footfall::credentials
