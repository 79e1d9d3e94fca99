// In the examples, « and » enclose what must be hidden. All else must stay.
#include "metadata/credentials.h"

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>
#include <vector>

#include "base/text.h"

namespace footfall {
namespace {

struct HidingExample {
  std::string given;
  std::string shown;
};

HidingExample hiding_example(std::string_view marked) {
  constexpr std::string_view kOpen = "«";
  constexpr std::string_view kClose = "»";
  HidingExample example;
  for (size_t open = 0; (open = marked.find(kOpen)) != marked.npos;) {
    const size_t close = marked.find(kClose);
    const size_t inside = open + kOpen.size();
    example.given.append(marked.substr(0, open)).append(marked.substr(inside, close - inside));
    example.shown.append(marked.substr(0, open)).append(kHidden);
    marked.remove_prefix(close + kClose.size());
  }
  return {example.given.append(marked), example.shown.append(marked)};
}

void expect_text_hiding(std::string_view marked, std::string_view name = "") {
  const auto [given, shown] = hiding_example(marked);
  EXPECT_EQ(hide_credentials(name, given), shown);
  EXPECT_EQ(hide_credentials(name, shown), shown);
}

void expect_argv_hiding(const std::vector<std::string_view>& marked) {
  std::vector<std::string> given;
  std::vector<std::string> shown;
  for (const std::string_view word : marked) {
    given.push_back(hiding_example(word).given);
    shown.push_back(hiding_example(word).shown);
  }
  EXPECT_EQ(hide_credentials(given), shown);
  EXPECT_EQ(hide_credentials(shown), shown);
}

// Each as argv, as one text, and as the script of a shell. Their words hold no spaces.
void expect_command_hiding(std::initializer_list<std::string_view> commands) {
  for (const std::string_view command : commands) {
    expect_argv_hiding(split(command, ' '));
    expect_text_hiding(command);
    expect_argv_hiding({"sh", "-c", command});
  }
}

TEST(Credentials, AreKnownByTheirNames) {
  expect_command_hiding({
      "./app --password=«x» --token «y» pg://bob:«z»@db/x",
      "app -password «1» --db-pass «2» --requirepass «3» --api_key «4» --clientSecret «5» -n 6",
      "app --accessToken=«a» --dbPw «b» --APIKey «c» --key «made-up» --pin «4711» --auth «a:b»",
      "app --password «-x9» --key «-k3y!x» --key -v --password «--token» «y» --token -- file",
      "env PGPASSWORD=«a» SSHPASS=«b» DBPW=«c» PIN=«1234» MYSQL_PWD=«d» N=4 app",
      "make TOKEN_GITHUB=«a» AWS_SECRET_ACCESS_KEY=«b/c» WEBHOOK_URL=«https://h/a» -j4",
      "java -Djavax.net.ssl.keyStorePassword=«a» -Ddb.pass=«b» -Xmx4g -jar app.jar",
      "gcc -DAPI_KEY=«a» -DPW=«b» a.c",
      "helm install --set db.password=«a» --set-string=a=1,db.token=«b»,c=2",
      "app --pass «123» --pass-phrase «123456» --use-token «a» PASSWORD_USER=«b» USE_PASSWORD=1",
      "aws configure set aws_secret_access_key «a»",
      "app --user bob:«a» --user=bob:«b» -u bob -p «c» /password:«d»",
  });
}

TEST(Credentials, AreKnownByTheirProgram) {
  expect_command_hiding({
      "curl -u bob:«a» -sSu bob:«b» -ubob:«c» -u «abc»: -u bob -b «a=b» https://h/x",
      "/usr/bin/mysql -ubob -p«a» -P3306 -p db",
      "mysql -h ssh -p«a»",
      "sshpass -p «a» ssh -p 22 h",
      "sshpass -p«ssh» scp -p a h:",
      "docker login -p «a» r.invalid",
      "redis-cli -p 6379 -a «a» ping",
      "redis-cli AUTH «a»",
      "ldapsearch -xw «a» -b dc=x",
      "openssl enc -k «a» -passin «pass:b» -in f -kfile g",
      "openssl passwd -6 «a»",
      "zip -rP «a» out.zip in",
      "7z a -p«a» out.7z",
      "smbclient -U bob%«a» //h/s",
      "sqlplus -S bob/«a@b»@//db:1521/x @run/it.sql",
      "expdp userid=bob/«a» dumpfile=a/b",
      "htpasswd -cb users bob «a»",
      "kubectl create secret generic s --from-literal=a=«b»",
      "sudo -u db env A=1 time -p mpirun -np 4 xargs -n1 docker run img mysql -p«a» db",
  });
}

TEST(Credentials, AreKnownByTheirShape) {
  expect_command_hiding({
      "app https://«token»@h/a@b https://«token»:@h redis://:«a»@h amqp://bob:«a/b@c»@h/v",
      "app pg://bob:«a@b/c»@h https://h/?a=1 https://h/x?access_token=«a»",
      "app bob:«a»@db --db=bob:«b»@db:5432/x jdbc:«oracle:thin:bob/c»@db",
      "app «ghp_madeUpMadeUp» -x=«glpat-made-up-made-up» «xoxb-1-2-madeup»",
      "app «AKIAMADEUPMADEUP1234» «sk-made-up-0123456789-made-up» «eyJtYWRlIjoidXAifQ.e30.c2ln»",
  });
  expect_argv_hiding({"app",
                      "a «-----BEGIN EC PRIVATE KEY-----\nAB\n-----END EC PRIVATE KEY-----» b",
                      "«-----BEGIN PRIVATE KEY-----\nAB»", "-----BEGIN CERTIFICATE-----\nAB"});
}

TEST(Credentials, AreFoundInsideAWord) {
  for (const std::string_view word : {
           "--password=«a b;c'd\"e»",
           "TOKEN=«a b»",
           "pg://bob:«a b;c»@db",
           "bob:«a»@tcp(db:3306)/x",
           "https://h/?a=1&api_key=«a,b»&c=2",
           "host=db password=«a» port=1",
           "host=db password='«a \\' b»' port=1",
           "Server=db;Password=«a b»;Port=1",
           "DSN2;UID=bob;PWD=«{a;b}»",
           "Authorization: Bearer «a»",
           "Authorization: «Digest user=\"a\", response=\"b\"»",
           "X-Api-Key:«a»",
           "Cookie: «a=b; c=d»",
           R"({"user":"a@b","password":"«a \" b»","n":1,"pin":«1234»})",
           R"({"apiKey": "«a»", "secrets": «["a", "b"]», "n": 1})",
           R"({"body": "{\"token\": \"«a»\", \"n\": 1}"})",
           "<user>bob</user><password>«a 'b'»</password>",
           "user: bob\npassword: «a b»\nport: 1",
           "CREATE USER a IDENTIFIED BY '«a»'; ALTER ROLE a PASSWORD '«b»'",
           "connect(user='bob', password = '«a b»'); os.environ['TOKEN'] = \"«c»\"",
           "os.system('mysql -p«a» db'); run(['curl', '-u', 'bob:«b»', 'h'])",
           "--client=mysql -p«a»",
           "MYSQL_OPTS=-p«a»",
       }) {
    expect_argv_hiding({"app", word, "next"});
  }
  expect_argv_hiding({"app", "--token", "«a b\nc»", ""});
  expect_argv_hiding({"bash", "-ec", "TOKEN=«a» ./app -n 4"});
}

TEST(Credentials, AreFoundInScripts) {
  for (const std::string_view script : {
           "a --password '«x y»' -DAPI_KEY=\"«x y»\" --token «a\\ b» -H 'Bearer «x»' c",
           R"(curl -H "X-Api-Key: «a»" -d '{"password":"«b»"}' https://h)",
           R"(ssh h "sh -c 'mysql -p\"«a b»\" db'")",
           "@mysql -p«a»; mkdir -pv x && -p",
           "-@$(MYSQL) -p«a» | $(Q)curl -u bob:«b» h 2>&1",
           "-mysql \\\n  -p«a» \\\n  db",
           "@PGPASSWORD=«a» psql --password \\\n «b»",
           "x=$(mysql -p«a») y=`curl -u bob:«b» h` $(if $(X),mysql -p«c»)",
           "echo it's; mysql -p«a»",
           "echo ok; @echo -n «a» | tr -d x | \\\n docker login --password-stdin r; echo ok",
           "(echo «a»; echo «a») | passwd bob",
           "printf '%s\\n' \"«a b»\" | sudo -S id",
           "gpg --passphrase-fd 0 <<< «a»",
           "chpasswd <<END\n«bob:a»\nEND\necho ok",
           "echo «a» > .pgpass; echo «b» >> token.txt; echo c > log.txt",
           "machine h login bob password «a»",
       }) {
    expect_text_hiding(script);
  }
}

TEST(Credentials, AreKnownByTheirVariable) {
  expect_text_hiding("«a b»", "dbPassword");
  expect_text_hiding("-s -u bob:«a»", "CURL_FLAGS");
  expect_text_hiding("-O2 -DUSE_AUTH a.c -std=c99", "CFLAGS");
  expect_text_hiding("$(shell pwd)", "PWD");
  expect_text_hiding("1000000", "NUM_KEYS");
  expect_text_hiding("$(TOP)/server.pem", "TLS_KEY");
}

TEST(Credentials, LeaveOrdinaryArgumentsReadable) {
  expect_command_hiding({
      "sort -k2 --key=2 --key 3,3nr -u in.txt",
      "mkdir -p x",
      "ssh -p 22 -o PasswordAuthentication=no git@h:a/b.git",
      "llm --max-tokens 512 --tokens 4k --tokenizer bpe --eos-token 2 --max_new_tokens=100000",
      "bench --num-keys 1000000 --keys=1e6 --key-size 16 --key-pattern R:R --sort-key name",
      "bench --pin 0-3,8 --pin-threads ./app --spin 100000 --bypass cache --monkey banana",
      "gcc -pthread -DNDEBUG -fno-signature a.c -fdump-passes -DMAX_TOKENS=4096 -lsecret-1 -lm",
      "clang -Rpass=inline -fpass-plugin=x.so -Wno-unused-private-field -DKEY_T=uint64_t token.c",
      "opt -passes=mem2reg,instcombine --passes=3 -pass-remarks=licm",
      "x264 --pass 1 --keyint 250",
      "app --password-file pw.txt --no-password db --auth=none --key server.pem --author bob",
      "docker run --user 1000:1000 -u bob -p 80:80 -v /a:/b auth:latest img:1@sha256:ab",
      "python -u app.py -p fast",
      "env PWD=/home/bob PATH=/opt/token:/opt/python@3.9/bin OMP_PLACES=cores app",
      "curl http://h:8080/a https://h/@a?x=1",
      "perf stat -e cycles:u,cpu/event=0x3c/ -p 12",
      "grep password secret.c token.h",
      "app sk-learn-benchmark-results-today hf_hub_download ASIA",
      "mysql -p$(DB) --password=${PASSWORD}",
  });
  expect_text_hiding("grep \"password=\" file | sort > out; echo a | wc");
}

TEST(Credentials, AreFoundAfterAnyLongText) {
  for (const std::string_view unit : {"a=", "a:", "://", "@", "sk-", "key=1,", "\\", "-p ", "a|"}) {
    std::string text;
    while (text.size() < 10'000) text += unit;
    EXPECT_TRUE(hide_credentials("", text + " ; app --token x").ends_with(" --token [hidden]"));
  }
}

TEST(Credentials, HideWhatNestsTooDeeplyToSearch) {
  std::string text;
  for (int i = 0; i < 500; ++i) text += "$(a ";
  const std::string shown = hide_credentials("", text + "mysql -pmade-up");
  EXPECT_TRUE(shown.starts_with("$(a $(a ") && shown.ends_with("$([hidden]")) << shown;
}

}  // namespace
}  // namespace footfall
