# Copy into .gitlab-ci.yml. Set AUTOCLAW_IMAGE to an image built from autoclaw's
# Dockerfile, and OPENAI_API_KEY as a masked variable.
agents:
  image:
    name: $AUTOCLAW_IMAGE
    entrypoint: [""]
  script:
    # A retried job finds the results and the journal in the cache, and goes on from there.
    - autoclaw batch tasks.jsonl -y -c 8 --resume -o results/tasks.jsonl --junit junit.xml --html report.html
  cache:
    key: autoclaw-$CI_PIPELINE_ID
    paths: [results/]
    when: always
  artifacts:
    when: always
    paths: [results/tasks.jsonl, report.html]
    reports:
      junit: junit.xml
